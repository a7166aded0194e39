"""A model's clouds are scored beside baselines."""
