"""Start the kernel. The supervisor runs this inside a sandbox."""

import gc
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
    gc.disable()  # Loading makes no garbage, and looking for it takes a tenth of the time.
    sys.modules["debugpy"] = None  # type: ignore[assignment]  # The kernel offers no debugger.
    import ipykernel.debugger  # noqa: F401

    from envkernel.kernel.app import EnvKernelApp

    del sys.modules["debugpy"]
    gc.freeze()
    gc.enable()
    EnvKernelApp.launch_instance()
