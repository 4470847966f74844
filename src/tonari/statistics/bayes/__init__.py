"""The bracket on the Bayes error.

No map of the rows can lower the Bayes error, so each of several `spaces` gives a bracket on it.
`chain` measures the nearest-neighbor errors in one space, `bracket` takes the best, and `doubts`
says when its lower end cannot be trusted.
"""
