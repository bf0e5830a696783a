"""From descriptors to labelled objects: SVMs, regions, spatial context and the island GA."""
