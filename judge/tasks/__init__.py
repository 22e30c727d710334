"""Tasks: the folder format, the bundled ones, and new ones."""
