"""The table of what `optimize` and `task from-repo` are told of a repository.

judge/makers/repository/settings.py checks the values.
"""

from envkernel.host.options import OPTIONS, Option

# fmt: off
_TABLE = (
    Option("edit", "PATH", "What the agent may change. Repeat it for more.", "list", default=()),
    Option("hide", "PATH", "What only --eval and --holdout see. Hide labels, not inputs.",
           "list", default=()),
    Option("data", "PATH", "Untracked or large files, mounted read-only where they lie.",
           "list", default=()),
    Option("build", "COMMAND", "Runs first, and is not timed."),
    Option("check", "COMMAND", "Must pass, or the submission is invalid."),
    Option("run", "COMMAND", "Runs the edited code, apart from the scorer."),
    Option("output", "PATH", "What --run hands to --eval.", "list", default=()),
    Option("eval", "COMMAND", "Prints the metric, as NAME: 0.31, NAME=0.31 or JSON."),
    Option("metric", "NAME", "Its name, or wall-time, which is measured from outside."),
    Option("minimize", "", "Lower is better.", "switch", default=False),
    Option("maximize", "", "Higher is better.", "switch", default=False),
    Option("eval_sees_edits", "", "Let --eval import the edited code. This waives isolation.",
           "switch", default=False),
    Option("holdout", "COMMAND", "Like --eval, for a private score that is taken once."),
    Option("holdout_run", "COMMAND", "Like --run, for the private score."),
    Option("goal", "TEXT", "Added to the brief."),
    Option("env", "NAME=VALUE", "A variable for every command.", "list", default=()),
    Option("gpus", "N", "The GPUs of a grading, and of `lab gpu`.", "integer"),
    Option("timeout", "DURATION", "For one grading (three times the baseline's).", "value"),
    Option("python", "DIR", "An environment that has the packages."),
    Option("requirements", "FILE", "Or the packages to install."),
    Option("image", "NAME", "Or a Docker image."),
)
# fmt: on

REPOSITORY_OPTIONS = {option.name: option for option in _TABLE}

KEPT_IN_THE_TASK = [OPTIONS[name] for name in ("time", "repeats", "memory", "disk", "processes")]
"""The options of a run that hold for the task's gradings, and for its later runs."""
