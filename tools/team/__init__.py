"""Wiring for several robots under one camera."""
