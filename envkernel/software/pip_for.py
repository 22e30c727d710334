"""pip, deciding markers such as `sys_platform` for another machine. Usage: MARKERS_JSON ARGS...

pip's --platform chooses wheels, but still leaves out the dependencies that only Linux has.
"""

import json
import runpy
import sys
from importlib import import_module

if __name__ == "__main__":
    markers = import_module("pip._vendor.packaging.markers")
    values = {**markers.default_environment(), **json.loads(sys.argv.pop(1))}
    vars(markers)["default_environment"] = values.copy
    runpy.run_module("pip", run_name="__main__")
