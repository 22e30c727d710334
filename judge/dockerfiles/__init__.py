"""Read Dockerfiles, and rewrite what only BuildKit builds for Docker's classic builder."""
