"""The disk: the home folder, its projects, their history, and the settings."""
