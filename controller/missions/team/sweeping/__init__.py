"""Sweepers that share one floor."""
