"""The voxel engine: courses as arrays, and the compiled step that everything else calls."""
