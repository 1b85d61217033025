"""What is known of the floor in a camera's picture."""
