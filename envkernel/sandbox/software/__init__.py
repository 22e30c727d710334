"""Find out what a Python has, and install packages for it. Both backends build on this."""
