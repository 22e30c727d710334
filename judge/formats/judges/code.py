"""What a task's Python files import and run, learnt without running them."""

import ast
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

_TOOLCHAINS = {
    ".c": ("gcc", "clang", "cc"),
    ".cpp": ("g++", "clang++", "c++"),
    ".cu": ("nvcc",),
    ".f90": ("gfortran",),
    ".go": ("go",),
    ".hs": ("ghc",),
    ".java": ("javac",),
    ".jl": ("julia",),
    ".js": ("node",),
    ".lean": ("lean", "lake"),
    ".mlir": ("mlir-opt",),
    ".r": ("Rscript",),
    ".rs": ("cargo", "rustc"),
    ".sv": ("iverilog", "yosys", "verilator"),
    ".swift": ("swiftc",),
    ".wl": ("wolframscript",),
    ".zig": ("zig",),
}
_COMPILERS = {name for names in _TOOLCHAINS.values() for name in names}
_ALSO_WORDS = {"cc", "go", "node", "lean", "lake", "c++"}
_STARTERS = {"run", "Popen", "call", "check_call", "check_output"}


class Code:
    """Some files of a folder, with the folder's modules that they import, however indirectly."""

    def __init__(self, folder: Path, *names: str, without: str = "") -> None:
        """The file `without` is left out, with all that only it imports."""
        self._folder = folder
        self.trees: dict[Path, ast.Module] = {}
        waiting = [folder / name for name in names if name.endswith(".py")]
        while waiting:
            file = waiting.pop()
            if file not in self.trees and file != folder / without:
                self.trees[file] = parse(file)
                for module in _imported(ast.walk(self.trees[file])):
                    waiting += self._files_of(module, file.parent)

    def nodes(self) -> Iterator[ast.AST]:
        for tree in self.trees.values():
            yield from ast.walk(tree)

    def texts(self) -> Iterator[str]:
        for node in self.nodes():
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value

    def imports(self, module: str) -> bool:
        return module in _imported(self.nodes())

    def libraries(self, with_guarded: bool = False) -> set[str]:
        """The outside modules that loading it imports. A guarded import is in a `try` or `if`."""
        found = set()
        for file, tree in self.trees.items():
            statements = _outside_functions(tree) if with_guarded else tree.body
            for module in _imported(statements):
                top = module.partition(".")[0]
                is_local = (self._folder / top).is_dir() or self._files_of(top, file.parent)
                if top and top not in sys.stdlib_module_names and not is_local:
                    found.add(top)
        return found

    def programs(self, language: str) -> list[str]:
        """Those that it seems to start. `language` is the suffix of the program that it grades."""
        toolchain = _TOOLCHAINS.get(language.lower(), ())
        compilers = (_COMPILERS - _ALSO_WORDS).union(toolchain)
        named = compilers.intersection(self.texts())
        if named.isdisjoint(toolchain):
            named.update(toolchain[:1])
        started = {name for node in self.nodes() if (name := _program_started(node))}
        if named:
            started.discard("docker")  # It stands in for a compiler that is missing.
        return sorted(name for name in named | started if not name.startswith("python"))

    def _files_of(self, module: str, beside: Path) -> list[Path]:
        stem = module.strip(".").replace(".", "/")
        names = f"{stem}.py", f"{stem}/__init__.py"
        paths = (place / name for place in (self._folder, beside) for name in names if stem)
        return [path for path in paths if path.is_file()]


def parse(file: Path) -> ast.Module:
    """A file that is not Python counts as empty. Whoever runs it will say what is wrong."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def _imported(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """With the packages above each module, and each name after `import`, which may be one."""
    for node in nodes:
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = "." * node.level + (node.module or "")
            names = [f"{package}.{alias.name}" for alias in node.names]
        for name in names:
            parts = name.split(".")
            yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            yield child
            yield from _outside_functions(child)


def _program_started(node: ast.AST) -> str | None:
    match node:
        case ast.Call(
            func=ast.Attribute(value=ast.Name("subprocess"), attr=function),
            args=[ast.List([ast.Constant(str(name)), *_]), *_],
        ) if function in _STARTERS and "/" not in name:
            return name
    return None
