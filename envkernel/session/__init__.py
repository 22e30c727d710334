"""One agent or person, in one sandbox with one workspace, inside a run."""
