"""Training on a task suite, by WikiSkill's schedule or by EMMA's."""
