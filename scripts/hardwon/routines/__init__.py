"""Commands for what the user keeps typing: writing them, checking them, keeping them current."""
