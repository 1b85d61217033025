"""Robots that navigate among each other, on one lens and by schedules."""
