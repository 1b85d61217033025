"""Ways of driving. Each runs, ends or fails, and does not know which mission runs it."""
