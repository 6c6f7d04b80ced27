"""One module for each agent that Hardwon works with."""
