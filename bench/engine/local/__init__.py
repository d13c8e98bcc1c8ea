"""The engine for one machine: a pool of worker processes."""
