"""What keeps the robot safe whatever its job: bumps, cliffs, stalls, and sensors that mislead."""
