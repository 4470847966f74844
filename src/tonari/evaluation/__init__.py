"""Trains on some rows and tests on others. A hold-out is cross-validation with one fold."""
