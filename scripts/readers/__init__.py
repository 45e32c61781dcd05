"""Runs models in the real readers that --target names."""
