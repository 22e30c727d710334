"""What people see in notebooks."""

from jlab_ext.figures import score_curve

__all__ = ["score_curve"]
