"""The example config and the demo of several robots."""
