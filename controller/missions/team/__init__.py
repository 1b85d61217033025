"""Several robots under one camera."""
