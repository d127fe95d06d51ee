"""`firesteel shell`: an interactive driver."""

import sys
from importlib import import_module

import firesteel
from firesteel.cli import UsageError, submit
from firesteel.cli.options import Options

_USAGE = "firesteel shell [OPTIONS]"


def main(arguments: list[str]) -> int:
    options = Options(arguments)
    if options.answer_question(_USAGE):
        return 0
    if options.program:
        raise UsageError(f"the shell takes no program; try `firesteel submit {' '.join(arguments)}`")
    options.conf.setdefault("spark.app.name", "PySparkShell")
    submit.prepare(options, "")

    import code

    spark = import_module("firesteel.sql").SparkSession.builder.getOrCreate()
    names = vars(submit.new_main_module())
    names.update(spark=spark, sc=spark.sparkContext)
    if sys.stdin.isatty() and hasattr(sys, "__interactivehook__"):
        sys.__interactivehook__()  # Line editing, history and completion.
    banner = f"Firesteel {firesteel.__version__}. The SparkContext is `sc`, and the SparkSession is `spark`."
    code.interact(banner, local=names, exitmsg="")
    spark.stop()
    return 0
