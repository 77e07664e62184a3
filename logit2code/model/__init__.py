"""The model: its terms, NumPy scoring and file format. Knows nothing of targets or training."""
