"""Where things are in the store, and the plain files that hooks and commands share."""
