"""Voxels or a grid to an RGB frame, with no display."""
