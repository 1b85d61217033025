"""The navigate mission: drive to a point in the picture of an uncalibrated camera."""
