"""Curiosity probes at work: what they inject into a session, and what they say to its model."""
