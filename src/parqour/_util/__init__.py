"""Plumbing that knows nothing of worlds or agents."""
