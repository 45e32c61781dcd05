"""Checks graphopt against the real TensorFlow.js."""

import os

# oneDNN's kernels abort on some of the programs.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
