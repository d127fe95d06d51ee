"""The `firesteel` command."""

import os
import sys
from importlib import import_module

import firesteel
from firesteel.errors import FiresteelError

# Each is a module of this package with a `main(arguments) -> exit status`.
_COMMANDS = {
    "submit": "run a PySpark program",
    "shell": "start Python with `sc` and `spark` ready",
    "sql": "run SQL statements",
    "mapreduce": "run a Hadoop streaming job",
    "sbatch": "run a program as a Slurm batch job that outlasts its time limit",
    "doctor": "check MPI, the launcher and scratch space",
}


class UsageError(FiresteelError):
    """The command line is wrong."""


def _usage() -> str:
    commands = "".join(f"\n  {name:<11}{purpose}" for name, purpose in _COMMANDS.items())
    return f"usage: firesteel COMMAND [--help] ...\n{commands}"


def main() -> int:
    command, *arguments = sys.argv[1:] or [""]
    if command in ("-h", "--help", "--version"):
        print(f"firesteel {firesteel.__version__}" if command == "--version" else _usage())
        return 0
    try:
        if command not in _COMMANDS:
            raise UsageError((f"there is no command {command!r}\n" if command else "") + _usage())
        return import_module(f"firesteel.cli.{command}").main(arguments)
    except FiresteelError as error:
        print(f"firesteel: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As under `| head`. What is still buffered must not fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
