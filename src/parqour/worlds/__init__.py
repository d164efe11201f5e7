"""What a world is, and how its file is read."""
