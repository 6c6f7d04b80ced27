"""What hooks and commands share. Standard library only, Python 3.9 and later.

Imports are nearly all of a hook's time. Modules on the path of every tool call import `os`, `json`
and each other at the top. Anything heavier (`shell`, `subprocess`, `typing`) is imported where it
is used.
"""
