"""From tables of mixed columns, and from arrays, to the numbers that a search compares."""
