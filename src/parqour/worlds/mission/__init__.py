"""Malmo missions, played by Minecraft's rules."""
