"""Worlds as tables of transitions: all that the solver and the tabular learners know."""
