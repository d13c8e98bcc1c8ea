"""The catalogue of scalers, selectors, resamplers and models."""
