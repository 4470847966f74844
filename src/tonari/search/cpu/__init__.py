"""The engine that searches on the processor, with any of the algorithms."""
