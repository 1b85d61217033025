"""What is known of the place. Nothing here decides."""
