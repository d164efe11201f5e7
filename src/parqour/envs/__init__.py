"""Gymnasium's view of any world, and playing a policy through it."""
