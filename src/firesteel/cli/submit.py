"""`firesteel submit`: start the ranks, then run the user's program in this process."""

import builtins
import gc
import os
import sys
from importlib import import_module
from importlib.machinery import SourceFileLoader
from types import ModuleType

from firesteel import aliases
from firesteel.cli import UsageError
from firesteel.cli.options import Options
from firesteel.transport import job, slurm

_USAGE = """firesteel submit [OPTIONS] job.py [ARGUMENTS]

Runs a PySpark program. For example:

  firesteel submit -n 8 --memory 4g --report report.html wordcount.py books/"""


def main(arguments: list[str]) -> int:
    options = Options(arguments)
    if options.answer_question(_USAGE):
        return 0
    if not options.program:
        raise UsageError(f"which program? usage: {_USAGE.splitlines()[0]}")
    path = os.path.abspath(options.program[0])
    if path.endswith((".jar", ".R")):
        raise UsageError(f"{options.program[0]} is not a Python program")
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        raise UsageError(f"can't read {options.program[0]}: {error.strerror}") from None
    prepare(options, os.path.dirname(os.path.realpath(path)))
    sys.argv = options.program
    return _run(source, path)


def take_resources(options: Options) -> None:
    slurm.move_to_allocation()
    if "--ranks" in options.given:
        os.environ["FIRESTEEL_RANKS"] = options.given["--ranks"]
    if options.memory:
        os.environ["FIRESTEEL_MEMORY"] = str(options.memory)


def prepare(options: Options, directory: str) -> None:
    """Make this process a driver whose modules are in `directory`."""
    take_resources(options)
    libraries = [_import_root(name) for name in options.conf.get("spark.submit.pyFiles", "").split(",") if name]
    job.prestart(options.master_ranks())
    # Or the driver's idle BLAS threads spin for a while on the ranks' cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Imports make no garbage, and what they do make need not be scanned again at exit.
    gc.disable()
    import_module("firesteel.rdd.context")
    gc.freeze()
    gc.enable()
    for key in options.conf:
        import_module("firesteel.rdd.conf").checked_key(key)
    sys.path[: 0 if sys.flags.safe_path else 1] = [directory, *libraries]
    aliases.install()
    if options.ignored:
        print(f"firesteel: ignoring what has no meaning here: {', '.join(options.ignored)}", file=sys.stderr)
    if "firesteel.checkpoint.dir" in options.conf and "SLURM_JOB_ID" in os.environ:
        from firesteel.transport import time_limit

        time_limit.requeue_on_notice()
        if time_limit.restart_count():
            options.conf["firesteel.checkpoint.resume"] = "true"
    if options.conf:
        import json

        os.environ["FIRESTEEL_CONF"] = json.dumps(json.loads(os.environ.get("FIRESTEEL_CONF", "{}")) | options.conf)


def _import_root(name: str) -> str:
    path = os.path.abspath(name.removeprefix("file://"))
    if not os.path.exists(path):
        raise UsageError(f"--py-files: there is no file {name}")
    return os.path.dirname(path) if path.endswith(".py") else path


def new_main_module() -> ModuleType:
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module)["__builtins__"] = builtins
    return module


def _run(source: bytes, path: str) -> int:
    """As `python path` would. runpy is slow to import, and takes `__main__` away before threads and exit hooks end."""
    module = new_main_module()
    module.__file__, module.__loader__ = path, SourceFileLoader("__main__", path)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except SystemExit as error:
        if error.code:
            sys.last_value = error
        raise
    except BaseException as error:
        from firesteel.reporting.tracebacks import trimmed

        sys.last_value = error  # As Python does. It tells the journal that the program has failed.
        assert error.__traceback__
        error.__traceback__ = trimmed(error, error.__traceback__.tb_next)
        sys.excepthook(type(error), error, error.__traceback__)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0
