"""The model folder, and the estimates that a loaded model gives."""
