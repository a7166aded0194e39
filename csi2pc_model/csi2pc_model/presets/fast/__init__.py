"""The default preset, which stores the fixed room and predicts only the people."""
