"""Dry replay: a recorded conversation goes on, with tools that run nothing."""
