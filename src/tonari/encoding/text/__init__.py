"""Words, and the TF-IDF vectors of texts."""
