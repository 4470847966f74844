"""A number as a target: the answer is the weighted mean of the neighbors' numbers."""
