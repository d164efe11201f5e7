"""Markov decision processes: all that the solver and the tabular learners know of a world."""
