"""Past work, made replayable. Nothing here calls a model."""
