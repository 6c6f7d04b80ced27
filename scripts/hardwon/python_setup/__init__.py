"""The Python that runs the worker and the commands."""
