"""Plumbing that knows nothing of ambiguity: array checks, files, progress and processes."""
