"""What hooks do in a session. The rules on imports in `base/__init__.py` hold here too."""
