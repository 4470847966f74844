"""Which rows are held out, and their votes for every k and weighting, from one search."""
