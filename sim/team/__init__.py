"""Several simulated robots under one camera."""
