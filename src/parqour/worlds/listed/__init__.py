"""Table worlds, whose files list their states and actions by name."""
