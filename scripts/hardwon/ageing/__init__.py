"""Keeping rules current and the store small, as time passes."""
