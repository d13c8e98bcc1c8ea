"""Compare classifiers on small, imbalanced clinical tables."""
