"""Copy the Python that runs this into a folder, with its C library and loader. Usage: FOLDER

The copy then starts in any image, even one with another C library or with none.
"""

import compileall
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

_NOT_NEEDED = ("site-packages", "dist-packages", "test", "idlelib", "__pycache__", "config-*")
_FOR_WHEELS = ("libstdc++.so.6", "libgcc_s.so.1", "libpthread.so.0", "librt.so.1", "libdl.so.2")


def main(folder: Path) -> None:
    stdlib = Path(sysconfig.get_path("stdlib"))
    copy = folder / stdlib.relative_to(sys.base_prefix)
    ignore = shutil.ignore_patterns(*_NOT_NEEDED, "sitecustomize.py")
    shutil.copytree(stdlib, copy, ignore=ignore, ignore_dangling_symlinks=True)
    compileall.compile_dir(copy, quiet=2)
    (folder / "libs").mkdir()
    shutil.copy(sys.executable, folder / "libs/python")

    needed = _libraries(sys.executable, *map(str, stdlib.glob("lib-dynload/*.so")))
    loader = next(path for path in needed if path.name.startswith("ld-"))
    needed |= {path.with_name(name) for path in needed for name in _FOR_WHEELS}
    for path in filter(Path.exists, needed):
        shutil.copy(path, folder / "libs" / path.name)
    shutil.copy(loader, folder / "libs/loader")

    start = f"{folder}/libs/loader --library-path {folder}/libs --argv0 {folder}/python"
    (folder / "python").write_text(f'#!/bin/sh\nexec {start} {folder}/libs/python "$@"\n')
    (folder / "python").chmod(0o755)


def _libraries(*programs: str) -> set[Path]:
    listed = (subprocess.run(["ldd", each], capture_output=True, text=True) for each in programs)
    return {Path(path) for each in listed for path in re.findall(r"(/\S+) \(0x", each.stdout)}


if __name__ == "__main__":
    main(Path(sys.argv[1]))
