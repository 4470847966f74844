"""Samplers that clean and shrink a training set."""
