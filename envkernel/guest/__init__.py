"""What runs inside a session. Standard library only: this folder is on its PYTHONPATH."""
