"""Dry tasks: moments of a recorded conversation, to be resumed with nothing run."""
