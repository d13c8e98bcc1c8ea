"""The portable model: its JSON schema, reading and writing its file, and its predictions."""
