"""Reasons to doubt a model or a score: leaks, suspect labels, and other warnings."""
