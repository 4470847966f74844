"""From neighbors to decisions, once, for every caller.

A `ReferenceSet` finds the `Neighbors` of some queries, and a `Decider` turns those into labels by
a `Rule`. Below the decider, a class is known only by its class index.
"""
