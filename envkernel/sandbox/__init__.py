"""Sandboxes: one small protocol, and the backends that implement it."""
