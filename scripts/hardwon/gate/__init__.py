"""Testing an edit: pairs of replays, and the verdict."""
