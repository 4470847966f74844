"""For each view of the page: what it may ask, and the library's answers."""
