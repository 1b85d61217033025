"""Ways of driving that need a camera."""
