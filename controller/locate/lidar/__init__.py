"""The pose from a lidar, on the same wall map and joint filter as by touch."""
