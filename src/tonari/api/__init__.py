"""What Python programs call: `train`, `evaluate`, and the same as scikit-learn estimators."""
