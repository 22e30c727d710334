"""The panes' half in the Jupyter server. It reads ledgers, and passes commands to supervisors."""
