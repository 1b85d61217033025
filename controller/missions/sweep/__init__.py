"""The sweep mission: cover a floor with a bumper, short-range sensors and odometry."""
