"""Paired recordings become a model folder."""
