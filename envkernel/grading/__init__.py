"""The host's side of the judge: its sandboxes, and grading outside a run."""
