"""What happened: events, episodes and import."""
