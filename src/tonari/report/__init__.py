"""An evaluation for people: in words, and as one HTML page."""
