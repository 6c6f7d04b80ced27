"""What hooks and commands share. Standard library only, Python 3.9 and later.

Imports are nearly all of a hook's time. Modules on the path of every tool call import `os` and
each other at the top, and anything heavier (`re`, `subprocess`, `shell.py`) only where it is used.
"""
