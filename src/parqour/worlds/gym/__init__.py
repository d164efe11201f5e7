"""Somebody else's Gymnasium env, as a world."""
