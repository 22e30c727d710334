"""A model's use of a file tool, as the source of a cell with the same effect."""

import json
import re


def as_cell(function: str, *arguments: object) -> str:
    """A call of a function in guest/lab_files.py."""
    return f"import lab_files\nlab_files.{function}({', '.join(map(_literal, arguments))})"


def as_comment(tool: str, arguments: object) -> str:
    """For a tool that cannot be run again."""
    text = f"{tool} {json.dumps(arguments, indent=2, ensure_ascii=False)}"
    return "\n".join(f"# {line}" for line in text.splitlines())


def _literal(value: object) -> str:
    """Text of several lines is written as those lines, so that a person can read it."""
    if isinstance(value, str) and "\n" in value and not re.search(r"[\x00-\x08\x0b-\x1f]", value):
        body = value.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
        if not body.endswith('"') and '""""' not in value:
            return f'"""\\\n{body}"""'
    return repr(value)
