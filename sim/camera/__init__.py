"""A camera above the simulated floor."""
