"""Bringing what an earlier release stored up to date. No other code knows the old formats."""
