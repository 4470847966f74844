"""Readers of users' files. Each format's library loads only when that format is read."""
