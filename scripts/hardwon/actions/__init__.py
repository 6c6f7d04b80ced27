"""What a tool call does, worked out once, and the one test of it against a rule's words."""
