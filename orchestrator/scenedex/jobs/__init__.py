"""Indexing jobs: compare what should exist with what does, and send the difference."""
