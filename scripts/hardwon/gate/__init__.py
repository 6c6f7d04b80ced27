"""Testing an edit by replaying the user's own work."""
