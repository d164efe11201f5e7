"""Section generators, and the numbered layouts made from them."""

# Importing these registers their section types.
from parqour.worlds.course.layouts import changing, drawn, jumps, maze, moving, parts, still  # noqa: F401
