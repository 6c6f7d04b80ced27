"""What went wrong: found by rules, by the user's wording, and by the reader."""
