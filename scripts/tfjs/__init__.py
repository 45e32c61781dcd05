"""Checks graphopt against the real TensorFlow.js."""
