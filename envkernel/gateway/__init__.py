"""The model gateway: the one holder of the key, and the meter of all that a run spends."""
