"""A software renderer, from faces and a camera to an RGB frame. It knows no world."""
