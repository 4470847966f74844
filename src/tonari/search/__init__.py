"""Arrays in, neighbour lists out. This layer knows nothing of labels or scikit-learn."""
