"""pip, for names that an agent chose. Usage: MARKERS_JSON PRESENT_FOLDER LARGEST_FILE ARGS...

Anyone can publish a wheel that depends on a URL, which pip would fetch and build in spite of
--only-binary. So here a dependency is only ever a name, and pip can start no program.
"""

import json
import os
import resource
import runpy
import sys
from importlib import import_module
from typing import Any

from envkernel.host.lifeline import die_with_holder
from envkernel.sandbox.software.pip_for import decide_markers_by

_STARTS = ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.system", "os.fork")


def main(markers: str, present: str, largest: str) -> None:
    die_with_holder()
    os.dup2(1, 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(largest), int(largest)))
    decide_markers_by(json.loads(markers))
    _drop_urls()
    if json.loads(markers) == {}:  # With musl, finding the host's own tags starts its loader.
        list(import_module("pip._vendor.packaging.tags").sys_tags())
    # pip takes what it finds on the path as installed: the sandbox's packages, and not ours.
    sys.path[:] = [*(path for path in sys.path if "-packages" not in path), present]
    sys.addaudithook(_refuse_programs)
    del sys.argv[1:4]
    runpy.run_module("pip", run_name="__main__")


def _drop_urls() -> None:
    requirement = import_module("pip._vendor.packaging.requirements").Requirement
    parse = requirement.__init__

    def by_name(self: Any, text: str) -> None:
        parse(self, text)
        self.url = None

    requirement.__init__ = by_name


def _refuse_programs(event: str, _: object) -> None:
    if event in _STARTS:
        raise PermissionError("nothing is built for a session")


if __name__ == "__main__":
    main(*sys.argv[1:4])
