"""Which project a folder belongs to, also after it has moved, and whether it is excluded."""
