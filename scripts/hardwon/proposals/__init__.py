"""One edit at a time: its diagnosis, its author, its guards and its record."""
