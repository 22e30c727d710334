"""The model gateway: the one holder of the key, and the meter of all that a run spends."""

HOST = "127.0.0.2"
"""Its own, so that it can be kept from the proxy even where the user has opened 127.0.0.1."""
