"""Worlds at work: their sandbox, the sessions that play them, and playback."""
