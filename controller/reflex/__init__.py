"""What keeps the robot safe whatever its mission: bumps, cliffs, stalls, and sensors that mislead."""
