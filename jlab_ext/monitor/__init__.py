"""A live dashboard of runs, for any notebook."""

from jlab_ext.monitor.widget import Monitor

__all__ = ["Monitor"]
