"""What derives from a ledger and can be made again: tables, notebooks, git history, exports."""
