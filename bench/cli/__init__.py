"""Thin commands, progress and terminal tables."""
