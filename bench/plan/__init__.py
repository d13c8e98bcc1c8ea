"""Parts, the matrix, fits and their keys."""
