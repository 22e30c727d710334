"""What people see in JupyterLab: the panes, their server, a monitor widget and figures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jlab_ext.figures import score_curve
    from jlab_ext.monitor import Monitor

__all__ = ["Monitor", "score_curve"]

_HOMES = {"Monitor": "jlab_ext.monitor", "score_curve": "jlab_ext.figures"}


def __getattr__(name: str) -> Any:
    """On first use, because every Jupyter server in this environment imports the package."""
    if name not in _HOMES:
        raise AttributeError(f"module 'jlab_ext' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from jlab_ext.server.app import EnvLabApp

    return [{"module": "jlab_ext.server.app", "app": EnvLabApp}]
