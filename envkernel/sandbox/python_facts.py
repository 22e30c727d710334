"""Print, as JSON, what the Python that runs this is and has. See `Interpreter`."""

import json
import os
import platform
import sys
from pathlib import Path
from typing import Any


def describe() -> dict[str, Any]:
    prefixes = sorted({sys.prefix, sys.base_prefix, sys.base_exec_prefix})
    sites = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    return {
        "executable": sys.executable,
        "version": platform.python_version(),
        "system": platform.system(),
        "machine": platform.machine(),
        "glibc": _glibc(),
        "prefixes": prefixes,
        "site_folders": list(filter(os.path.isdir, sites)),
        "packages": packages_in(sys.path),
    }


def editable_packages() -> list[str]:
    """Only the packages of a project that is installed in place: never its root or its history."""
    prefixes = (sys.prefix, sys.base_prefix)
    roots = [path for path in map(Path, sys.path) if not any(map(path.is_relative_to, prefixes))]
    found = [file.parent for root in roots for file in root.glob("*/__init__.py")]
    found += [file for root in roots for file in root.glob("*.py")]
    for name, finder in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools' other way of installing in place.
            mapped = getattr(finder, "MAPPING", {}).values()
            found += [Path(path + ending) for path in mapped for ending in ("", ".py")]
    return sorted(str(path) for path in found if path.exists())


def _glibc() -> str:
    try:
        return (os.confstr("CS_GNU_LIBC_VERSION") or "").rpartition(" ")[2]
    except (ValueError, OSError):
        return ""


def packages_in(folders: list[str]) -> dict[str, str]:
    """Read from folder names: parsing every package's metadata would slow each kernel's start."""
    found = {}
    for folder in reversed(folders):
        for info in Path(folder).glob("*-*.dist-info"):
            name, _, version = info.stem.partition("-")
            found[name.lower().replace("_", "-")] = version
    return dict(sorted(found.items()))


if __name__ == "__main__":
    print("\n" + json.dumps({**describe(), "editable": editable_packages()}))
