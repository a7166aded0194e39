"""Recordings made ready for a model: paired with their truth, cached, split, and grouped into sites."""
