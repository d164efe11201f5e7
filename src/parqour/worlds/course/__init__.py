"""Obstacle courses in 3-D, with numbered layouts."""
