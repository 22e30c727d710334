"""The `envkernel` kernel: the provisioner on the host, and the ipykernel subclass inside."""
