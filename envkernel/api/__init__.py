"""The public functions. `envkernel` exports them, and the command line calls them."""
