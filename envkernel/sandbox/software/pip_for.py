"""pip, deciding markers such as `sys_platform` for another machine. Usage: MARKERS_JSON ARGS...

pip's --platform chooses wheels, but still leaves out the dependencies that only Linux has.
"""

import json
import runpy
import sys
from importlib import import_module


def decide_markers_by(given: dict[str, str]) -> None:
    markers = import_module("pip._vendor.packaging.markers")
    vars(markers)["default_environment"] = {**markers.default_environment(), **given}.copy


if __name__ == "__main__":
    decide_markers_by(json.loads(sys.argv.pop(1)))
    runpy.run_module("pip", run_name="__main__")
