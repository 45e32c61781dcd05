"""Draws seeded cases for each op and records what TensorFlow makes of them. See docs/conformance.md."""
