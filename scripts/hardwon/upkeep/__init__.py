"""Rules and data as they age."""
