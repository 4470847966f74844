"""The options of training, testing and predicting. `--help` loads this, so it needs no NumPy."""
