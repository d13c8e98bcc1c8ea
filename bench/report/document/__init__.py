"""The document model, and its writers for each format."""
