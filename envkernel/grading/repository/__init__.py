"""Grade a change to a repository with its own commands, each in a sandbox of its own."""
