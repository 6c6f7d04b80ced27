"""What the agent is told: skills, agents and routing notes, and the index that hooks read."""
