"""What a robot can be set to do, as sequences of behaviours."""
