"""A network of cameras: Vision Agents, and the robot's node that obeys one of them at a time."""
