"""Malmo mission XML to the engine, and a course back to XML."""
