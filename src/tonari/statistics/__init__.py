"""Curves, bounds and maps that say how well a classifier does, and how well any could."""
