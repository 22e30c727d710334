"""What happened in a run: typed events in an append-only log, their fold, and stored files."""
