"""The parts put together: a round of learning, and the worker that runs rounds."""
