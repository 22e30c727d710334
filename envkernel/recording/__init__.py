"""The supervisor's side of a ledger: its writer, its clock and a session's transcript."""
