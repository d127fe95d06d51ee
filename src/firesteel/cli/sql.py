"""`firesteel sql`: run statements, and print their rows with tabs between the values, as Hive does."""

import sys
from importlib import import_module
from typing import Any

from firesteel.cli import UsageError, submit
from firesteel.cli.options import Options
from firesteel.errors import FiresteelError

_USAGE = """firesteel sql [OPTIONS] [-e STATEMENTS | -f FILE]

  -e STATEMENTS           run these, which have semicolons between them
  -f FILE                 run those in a file (with neither, those on standard input)
  -i FILE                 run these first
  --database NAME         the database to start in
  --hivevar NAME=VALUE    or -d, --define, --hiveconf: the text for ${NAME}

For example:

  firesteel sql -n 8 -e "SELECT vendor, count(*) FROM parquet.\\`trips\\` GROUP BY 1"
"""
_VARIABLES = ("--hivevar", "--hiveconf", "--define", "-d")
_OWN = ("-e", "-f", "-i", "--database")


def main(arguments: list[str]) -> int:
    own, others = _separated(arguments)
    options = Options(others)
    if options.answer_question(_USAGE):
        return 0
    if options.program or {"-e", "-f"} <= own.keys():
        raise UsageError("give the statements with either -e or -f; see --help")
    scripts = [_read(own["-i"])] if "-i" in own else []
    is_interactive = not own.keys() & {"-e", "-f"} and sys.stdin.isatty()
    if not is_interactive:
        scripts.append(own["-e"] if "-e" in own else _read(own["-f"]) if "-f" in own else sys.stdin.read())
    options.conf.setdefault("spark.app.name", "SparkSQL")
    submit.prepare(options, "")
    with import_module("firesteel.sql").SparkSession.builder.getOrCreate() as spark:
        if "--database" in own:
            spark.catalog.setCurrentDatabase(own["--database"])
        for script in scripts:
            _run(spark, script)
        if is_interactive:
            _interact(spark)
    return 0


def _separated(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """This command's own options, and those that it shares with submit."""
    own, others, words = {}, [], iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name not in (*_OWN, *_VARIABLES):
            # Nothing but results is printed in any case.
            others += [word] * (word not in ("-S", "--silent"))
        elif (given := value if equals else next(words, None)) is None:
            raise UsageError(f"{name} needs a value")
        elif name in _VARIABLES:
            others += ["--conf", given]
        elif name in own:
            raise UsageError(f"{name} can be given only once")
        else:
            own[name] = given
    return own, others


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except (OSError, UnicodeError) as error:
        raise UsageError(f"can't read {path}: {error}") from None


def _interact(spark: Any) -> None:
    """Ctrl-C drops what has been typed, or cancels the query."""
    import_module("readline")
    while True:
        try:
            _run(spark, _typed())
        except EOFError:
            return
        except KeyboardInterrupt:
            print(file=sys.stderr)
        except FiresteelError as error:
            print(error, file=sys.stderr)


def _typed() -> str:
    """Lines, up to one that ends with a semicolon."""
    text = ""
    while not text.rstrip().endswith(";"):
        text += input("   > " if text else "sql> ") + "\n"
        if text.strip(" ;\n").lower() in ("exit", "quit"):
            raise EOFError
    return text


def _run(spark: Any, script: str) -> None:
    from firesteel.sql.statements.scripts import lines_of, statements_of

    for statement in statements_of(script):
        sys.stdout.writelines(lines_of(spark.sql(statement)))
        sys.stdout.flush()
