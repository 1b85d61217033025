"""Several robots that navigate under one camera."""
