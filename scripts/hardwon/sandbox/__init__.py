"""A confined, throwaway copy of the user's work."""
