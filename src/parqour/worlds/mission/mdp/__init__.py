"""A mission as an MDP."""
