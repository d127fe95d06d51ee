"""`firesteel shell`: an interactive driver."""

import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import firesteel
from firesteel.cli import UsageError, submit
from firesteel.cli.options import Options
from firesteel.reporting.tracebacks import trim_in_ipython

_USAGE = """firesteel shell [OPTIONS]

Starts IPython, or Python if that is not installed, with `sc` and `spark` ready. For example:

  firesteel shell -n 8"""


def main(arguments: list[str]) -> int:
    options = Options(arguments)
    if options.answer_question(_USAGE):
        return 0
    if options.program:
        raise UsageError(f"the shell takes no program; try `firesteel submit {' '.join(arguments)}`")
    options.conf.setdefault("spark.app.name", "PySparkShell")
    submit.prepare(options, "")
    with import_module("firesteel.sql").SparkSession.builder.getOrCreate() as spark:
        module = submit.new_main_module()
        vars(module).update(spark=spark, sc=spark.sparkContext)
        _interact(
            module, f"Firesteel {firesteel.__version__}. The SparkContext is `sc`, and the SparkSession is `spark`."
        )
    return 0


def _interact(module: ModuleType, banner: str) -> None:
    if sys.stdin.isatty() and find_spec("IPython"):
        print(banner, file=sys.stderr)
        application = import_module("IPython.terminal.ipapp").TerminalIPythonApp.instance(user_ns=vars(module))
        application.initialize(["--no-banner"])
        trim_in_ipython()
        application.start()
        return
    if sys.stdin.isatty() and hasattr(sys, "__interactivehook__"):
        sys.__interactivehook__()  # Line editing, history and completion.
    import_module("code").interact(banner, local=vars(module), exitmsg="")
