"""Windows of CSI become clouds: features, the two presets and the model folder."""
