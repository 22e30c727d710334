"""Checks for those who write tasks and worlds, be they people or models."""
