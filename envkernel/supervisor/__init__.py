"""One process for each run: the parent of its sandboxes, and the only writer of its ledger."""
