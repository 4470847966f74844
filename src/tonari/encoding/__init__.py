"""From tables of mixed columns, and from arrays, to the features that a search compares.

A `survey` says what each column holds. An `encoder` has one of the `columns` encoders for each kind
of column, and then the steps that shape the space: a projection, or a `learned` map.
"""
