"""Grid worlds, drawn with one character for each cell."""
