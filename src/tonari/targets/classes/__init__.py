"""Classes as a target: the neighbors vote, and each class gets a probability."""
