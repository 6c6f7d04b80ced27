"""The command line, which also answers the slash commands."""
