"""Shapes of objects, and the spatial relations between them."""
