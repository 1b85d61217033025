"""Readings in, a pose out. Nothing here commands motion."""
