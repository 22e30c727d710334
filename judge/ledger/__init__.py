"""What happened in a run: typed events in an append-only log, and all that derives from it."""
