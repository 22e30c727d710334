"""Ask a model through the gateway, in any of the three wire formats."""
