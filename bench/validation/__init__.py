"""Tests an exported model on another cohort, updates it, and pools several such tests."""
