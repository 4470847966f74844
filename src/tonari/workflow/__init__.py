"""From a user's labelled rows to a tuned model, and to an honest account of how good it is."""
