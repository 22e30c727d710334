"""The public surface of the EnvLab that is installed, as plain data.

Each entry maps a name to what a program may rely on. A later version may add entries and optional
arguments, and may change nothing else.
"""

import importlib
import inspect
import re
import tempfile
from importlib.metadata import distribution

import typer

import judge
from envkernel import cli
from envkernel.guest.lab.words import TOOLS
from envkernel.studies.file import Arm, StudyFile
from jlab_ext.server import routes
from judge.tasks.manifest import Manifest

PACKAGES = ("envkernel", "envkernel.guest.lab", "jlab_ext", "judge", "judge.analysis")
"""Their `__all__` is public."""
FOR_TASKS = (
    "judge.formats.judges",
    "judge.formats.judges.eurekagent",
    "judge.formats.judges.harbor",
    "judge.formats.judges.openevolve",
    "judge.formats.judges.sforge",
    "judge.harness.tables",
    "judge.worlds.camera",
    "judge.worlds.geometry",
    "judge.worlds.scene",
)
"""Stored tasks import these, so all that they define without an underscore is public."""


def surface():
    return {
        "python": dict(python_names()),
        "commands": dict(commands(typer.main.get_command(cli.build()), "envlab")),
        "routes": dict(http_routes()),
        "tables": dict(tables()),
        "files": dict(file_keys()),
        "entry points": dict(entry_points()),
        "lab": {name: arguments(tool) for name, tool in TOOLS.items()},
    }


def python_names():
    for name in PACKAGES:
        package = importlib.import_module(name)
        for each in package.__all__:
            yield from described(f"{name}.{each}", getattr(package, each))
    for name in FOR_TASKS:
        module = importlib.import_module(name)
        for each in re.findall(r"(?m)^(?:def |class )?([A-Za-z]\w*)[(:= ]", inspect.getsource(module)):
            if hasattr(module, each):
                yield from described(f"{name}.{each}", getattr(module, each))


def described(name, value):
    yield name, arguments(value)
    if not inspect.isclass(value):
        return
    for kind in filter(is_ours, value.__mro__):
        for member in (*vars(kind), *inspect.get_annotations(kind)):
            if not member.startswith("_"):
                yield f"{name}.{member}", arguments(getattr(value, member, None))


def is_ours(value):
    return getattr(value, "__module__", "").partition(".")[0] in ("envkernel", "jlab_ext", "judge")


def arguments(function):
    if inspect.isclass(function):
        function = function.__init__
    if not inspect.isfunction(function) or not is_ours(function):
        return {}
    found = {}
    for index, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            found["*" if each.kind == each.VAR_POSITIONAL else "**"] = {}
        elif each.name not in ("self", "cls"):
            found[each.name] = argument(each, index)
    return found


def argument(parameter, index):
    facts = {} if parameter.kind == parameter.KEYWORD_ONLY else {"position": index}
    if parameter.default is parameter.empty:
        return facts | {"required": True}
    return facts | {"default": re.sub(" at 0x.*", "", repr(parameter.default))}


def commands(command, name):
    for word, each in getattr(command, "commands", {}).items():
        yield from commands(each, f"{name} {word}")
    found = {}
    for index, each in enumerate(command.params):
        facts = {"type": repr(each.type_descriptor.annotation)}
        facts |= {"required": True} if each.required else {"default": repr(each.default)}
        if each.param_type_name == "argument":
            found[f"argument {index}"] = facts
        else:
            found |= dict.fromkeys((*each.opts, *each.secondary_opts), facts)
    yield name, found


def http_routes():
    for prefix, table in ("", routes._OF_THE_LAB), ("runs/RUN/", routes._OF_A_RUN):
        for (method, name), operation in table.items():
            by_name = {
                key: {fact: value for fact, value in facts.items() if fact != "position"}
                for key, facts in arguments(operation).items()
            }
            yield f"{method} /envlab/api/{prefix}{name}", by_name


def tables():
    with tempfile.TemporaryDirectory() as home, judge.connect(home) as db:
        for (name,) in db.execute("SHOW TABLES").fetchall():
            columns = enumerate(db.execute(f"DESCRIBE {name}").fetchall())
            yield name, {row[0]: {"position": index, "type": row[1]} for index, row in columns}


def file_keys():
    for name, model in ("study", StudyFile), ("study arm", Arm), ("envlab.toml", Manifest):
        schema = model.model_json_schema()
        yield name, {key: {} for key in schema["properties"]}
        for table, inner in schema.get("$defs", {}).items() if model is Manifest else ():
            yield f"{name} {table}", {key: {} for key in inner.get("properties", ())}


def entry_points():
    for each in distribution("envlab").entry_points:
        yield f"{each.group} {each.name}", {"value": {"is": each.value}}
