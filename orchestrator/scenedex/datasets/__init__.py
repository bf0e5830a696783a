"""Readers of labelled photos, one module a format."""
