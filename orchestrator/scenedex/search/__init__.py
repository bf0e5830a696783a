"""From a sentence to ranked photos: words, parser, query graphs, matching and results."""
