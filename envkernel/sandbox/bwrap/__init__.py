"""The bubblewrap backend, for Linux."""

from envkernel.sandbox.bwrap.sandbox import Bubblewrap

__all__ = ["Bubblewrap"]
