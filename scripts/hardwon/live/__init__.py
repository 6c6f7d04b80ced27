"""What hooks do in a session.

This and all that it imports keep to the standard library of Python 3.9. Imports are nearly all of a
hook's time, so a module on the path of every tool call loads anything heavy (`re`, `subprocess`,
`actions/shell.py`) only where it is used.
"""
