"""Hardwon. Every hook imports this file, so it imports nothing."""

__version__ = "0.3.0"
