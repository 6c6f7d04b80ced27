"""Reading Claude Code's own transcripts."""
