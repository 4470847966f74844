"""Arrays in, neighbors out. This layer knows nothing of labels or scikit-learn.

A query goes from `Index` to `Searcher`, which checks it, and on to the `Engine` of its device, in
`cpu` or `cuda`. The CPU's engine runs one of the `algorithms`, which `planner` chooses for "auto".
An algorithm screens rows out with `quantized` rows or `trees`, computes the metric's one distance
(`metrics`) for those that are left, and offers them to the `collector`.
"""
