"""The one door to Claude Code's SDK: consent, budget, retries and typed replies."""
