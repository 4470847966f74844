"""Neighbors with no label: matches between two tables, duplicates and outliers."""
