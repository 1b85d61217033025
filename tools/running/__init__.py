"""The process of `trundle run`: its wiring, its loop, its order socket and what watches its ticks."""
