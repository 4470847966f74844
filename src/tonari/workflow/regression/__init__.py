"""Evaluating a model of numbers. Its training is that of classes, with a mean for a vote."""
