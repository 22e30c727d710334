"""Harbor's tasks, such as those of Terminal-Bench 2."""

from judge.formats.harbor.config import NAME
from judge.formats.harbor.reader import EXPECTS, fits, write

__all__ = ["EXPECTS", "NAME", "fits", "write"]
