"""Measure a model on labelled photos: its labels, and the searches that they allow."""
