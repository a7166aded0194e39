"""The kinds of model. Each has its settings, features, network and loss."""
