"""Start the kernel. The supervisor runs this inside a sandbox."""

import os
import sys

if __name__ == "__main__":
    # A client that ignores provisioners would run the kernel spec's command on the bare host.
    if not os.environ.get("ENVLAB_INSIDE"):
        sys.exit(
            "envkernel runs only in a sandbox. Start it from a client that supports Jupyter's "
            "kernel provisioners, such as JupyterLab or papermill."
        )
    if kit := os.environ.get("ENVLAB_KIT"):
        sys.path.insert(0, kit)
    from envkernel.kernel.app import EnvKernelApp

    EnvKernelApp.launch_instance()
