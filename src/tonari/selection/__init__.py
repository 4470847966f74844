"""Votes on held-out rows for every k, weighting and split, from one search."""
