"""A task from a repository: its last commit is the start, and its own commands are the judge."""
