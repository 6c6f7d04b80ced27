"""Looking back: how the rules came about and what came of them, as data and as one HTML page."""
