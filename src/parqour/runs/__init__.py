"""The run folder: its files, its format and the Run that opens it."""
