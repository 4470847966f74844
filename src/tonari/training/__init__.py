"""From labelled rows to a model: columns, spaces, tuning, reduction and thresholds."""
