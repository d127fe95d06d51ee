"""The options of `submit` and `shell`. Parsed by hand, since ranks could be starting while argparse is imported."""

import os
import sys

from firesteel.cli import UsageError

# Name: (its value, or "" for a switch; the configuration key that it sets, if any; help).
OPTIONS = {
    "--ranks": ("N", "", "or -n: the number of ranks (default: the allocation, a local[N] master, or one a core)"),
    "--memory": ("SIZE", "", "for each rank, as 512m or 4g (default: a share of what the job or machine has)"),
    "--checkpoint-dir": ("DIR", "firesteel.checkpoint.dir", "keep finished work here"),
    "--resume": ("", "firesteel.checkpoint.resume", "continue an unfinished run from --checkpoint-dir"),
    "--report": ("FILE", "firesteel.report", "write a page about the job's stages; or JSON, if FILE ends in .json"),
    "--conf": ("KEY=VALUE", "", "set a configuration property"),
    "--properties-file": ("FILE", "", "read properties, one `key value` a line"),
    "--name": ("NAME", "spark.app.name", "the application's name"),
    "--master": ("URL", "spark.master", "local[N] asks for N ranks; other masters mean nothing here"),
    "--py-files": ("FILES", "spark.submit.pyFiles", ".py and .zip files to import from, with commas between"),
    "--archives": ("FILES", "spark.archives", "archives to unpack for SparkFiles.get"),
    "--files": ("FILES", "spark.files", "files for SparkFiles.get, with commas between"),
    "--help": ("", "", "print this"),
    "--version": ("", "", "print the version"),
}
_SHORT = {"-n": "--ranks", "-c": "--conf", "-h": "--help", "-v": "--verbose"}
_PATHS = ("firesteel.checkpoint.dir", "firesteel.report")

# spark-submit's options for the JVM and for cluster managers.
_MEANINGLESS_SWITCHES = ("--supervise", "--verbose", "--load-spark-defaults")
_MEANINGLESS = (
    *("--class", "--jars", "--packages", "--exclude-packages", "--repositories", "--deploy-mode", "--queue"),
    *("--driver-memory", "--driver-cores", "--driver-java-options", "--driver-library-path", "--driver-class-path"),
    *("--executor-memory", "--executor-cores", "--num-executors", "--total-executor-cores"),
    *("--proxy-user", "--principal", "--keytab"),
)
_UNSUPPORTED = {
    "--remote": "Firesteel has no Spark Connect client",
    "--kill": "use Ctrl-C or scancel",
    "--status": "use squeue",
}


class Options:
    def __init__(self, arguments: list[str]) -> None:
        """Options end at the first argument that is not one, which begins `self.program`."""
        self.given: dict[str, str] = {}
        self.ignored: list[str] = []
        self.program = list(arguments)
        settings = {}
        while self.program and self.program[0].startswith("-"):
            if self.program[0] == "--":
                del self.program[0]
                break
            name, value = self._take_option()
            if name == "--conf":
                key, equals, value = value.partition("=")
                if not (key and equals):
                    raise UsageError(f"--conf takes KEY=VALUE, not {key!r}")
                settings[key] = value
            elif name in OPTIONS:
                self.given[name] = value
            elif name not in self.ignored:
                self.ignored.append(name)
        properties = _read_properties(self.given["--properties-file"]) if "--properties-file" in self.given else {}
        named = {OPTIONS[name][1]: value for name, value in self.given.items() if OPTIONS[name][1]}
        self.conf = properties | settings | named
        self.conf |= {key: os.path.abspath(self.conf[key]) for key in _PATHS if key in self.conf}
        if "--resume" in self.given and "firesteel.checkpoint.dir" not in self.conf:
            raise UsageError("--resume needs the --checkpoint-dir of the run to continue")
        if not self.given.get("--ranks", "0").isdecimal():
            raise UsageError(f"-n takes a number of ranks, not {self.given['--ranks']!r}")
        self.memory = parse_size(self.given["--memory"]) if "--memory" in self.given else None
        if not (master := self.conf.get("spark.master", "local")).startswith("local"):
            self.ignored.append(f"--master {master}")

    def _take_option(self) -> tuple[str, str]:
        word = self.program.pop(0)
        name, equals, value = (
            ("-n", "=", word[2:]) if word[:2] == "-n" and word[2:].isdecimal() else word.partition("=")
        )
        name = _SHORT.get(name, name)
        if name in _UNSUPPORTED:
            raise UsageError(f"{name} is not supported: {_UNSUPPORTED[name]}")
        if name not in (*OPTIONS, *_MEANINGLESS, *_MEANINGLESS_SWITCHES):
            from difflib import get_close_matches

            near = get_close_matches(name, [*OPTIONS, *_MEANINGLESS], 1, 0.75)
            raise UsageError(f"there is no option {name}; " + (f"did you mean {near[0]}?" if near else "see --help"))
        if name in _MEANINGLESS_SWITCHES or (name in OPTIONS and not OPTIONS[name][0]):
            if equals:
                raise UsageError(f"{name} takes no value")
            return name, "true"
        if not (equals or self.program):
            raise UsageError(f"{name} needs a value")
        return name, value if equals else self.program.pop(0)

    def master_ranks(self) -> int | None:
        master = self.conf.get("spark.master", "")
        count = master.removeprefix("local[").rstrip("]").partition(",")[0].strip()
        return 1 if master == "local" else int(count) if count.isdecimal() else None

    def answer_question(self, usage: str) -> bool:
        """Print what --help or --version asks for, if either was given."""
        if "--help" in self.given:
            print(f"usage: {usage}\n")
            for name, (value, _, purpose) in OPTIONS.items():
                print(f"  {name + ' ' + value:<24}{purpose}")
            print("\nspark-submit's options for the JVM and for cluster managers are accepted, and have no effect.")
        elif "--version" in self.given:
            print(f"firesteel {sys.modules['firesteel'].__version__}")
        return "--help" in self.given or "--version" in self.given


def parse_size(text: str) -> int:
    number = text.lower().removesuffix("b").removesuffix("i")
    digits, unit = (number[:-1], number[-1]) if number.endswith(tuple("kmgt")) else (number, "")
    if not digits.replace(".", "", 1).isdecimal():
        raise UsageError(f"--memory takes a size such as 512m or 4g, not {text!r}")
    size = int(float(digits) * 1024 ** (" kmgt".index(unit or " ")))
    if size < 1 << 20:
        raise UsageError(f"--memory {text} is only {size} bytes; give a unit, as in 512m or 4g")
    return size


def _read_properties(path: str) -> dict[str, str]:
    import re

    try:
        with open(path, encoding="utf-8-sig") as file:
            text = re.sub(r"\\\n\s*", "", file.read())
    except (OSError, UnicodeError) as error:
        raise UsageError(f"can't read the properties file {path}: {error}") from None
    return dict(re.findall(r"^[ \t]*([^#!\s=:][^\s=:]*)[ \t]*[=:]?[ \t]*(.*?)[ \t]*$", text, re.MULTILINE))
