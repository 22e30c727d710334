"""One file for each kind of agent."""
