"""From events and transcripts to episodes and mistakes, with no model."""
