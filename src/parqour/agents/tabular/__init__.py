"""Learners that keep a table of Q-values."""
