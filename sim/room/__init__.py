"""A simulated floor with things on it, and what a body senses of them."""
