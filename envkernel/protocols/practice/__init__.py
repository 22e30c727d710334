"""Practice: rounds that pass on nothing but a playbook, and then trials of its lessons."""
