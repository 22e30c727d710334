"""The `lab` tools that reach beyond the sandbox: packages, the web and GPUs."""
