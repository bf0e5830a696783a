"""`scenedex serve`: a JSON API over one index, and the page that uses it."""
