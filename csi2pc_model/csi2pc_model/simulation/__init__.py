"""Rooms, people, radios and LiDAR from physics, for work with no hardware."""
