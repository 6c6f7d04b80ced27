"""Saved copies of the user's working tree."""
