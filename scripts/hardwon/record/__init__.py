"""What real sessions and trials show of each rule."""
