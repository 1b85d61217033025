"""Flashing one policy to many robots."""
