"""The Docker backend. The container imports this package too, so it loads nothing."""
