"""Checks, threads, progress, notices and atomic writes. Nothing here knows of neighbors."""
