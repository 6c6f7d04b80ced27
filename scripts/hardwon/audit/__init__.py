"""What speaks against each rule that the agent is given, the user's own included."""
