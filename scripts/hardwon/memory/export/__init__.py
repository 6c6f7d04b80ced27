"""Writing skills into the user's repository."""
