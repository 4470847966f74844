"""Readers of labelled rows."""
