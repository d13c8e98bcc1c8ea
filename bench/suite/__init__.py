"""TOML to a validated, frozen Suite."""
