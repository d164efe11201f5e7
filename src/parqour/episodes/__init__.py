"""Playing policies: in any Gymnasium env, or on many layouts of a course at once."""
