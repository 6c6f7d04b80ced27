"""Rules that hold in all of the user's projects."""
