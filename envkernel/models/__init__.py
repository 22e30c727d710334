"""Models: the gateway, which alone holds the key and meters what a run spends, and its client."""
