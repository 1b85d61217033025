"""The pose from an uncalibrated camera's sightings."""
