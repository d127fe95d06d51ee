"""`firesteel sbatch`: submit a batch job that seals its work before the time limit and requeues itself."""

import os
import shlex
import subprocess
import sys

from firesteel.cli import UsageError
from firesteel.cli.options import OPTIONS, Options
from firesteel.transport.processes import which

_HELP = """\
usage: firesteel sbatch [OPTIONS] job.py [ARGUMENTS]

The long options of `firesteel submit` go to it. All others, such as -N 4 or --time 2:00:00, go to sbatch.

  --checkpoint-dir DIR    on a file system that every node sees (default: ./firesteel-checkpoints)
  --notice SECONDS        how long before the time limit to seal work and requeue (default: 120)
  --max-requeues N        fail instead of requeueing more often than this (default: 20)
  --dry-run               print the batch script instead of submitting it

For example:

  firesteel sbatch -N 4 --time 2:00:00 --checkpoint-dir /scratch/me/checkpoints job.py input/"""


def main(arguments: list[str]) -> int:
    start = next((n for n in range(len(arguments)) if _is_program(arguments, n)), len(arguments))
    if {"-h", "--help"} & set(arguments[:start]):
        print(_HELP)
        return 0
    if start == len(arguments):
        raise UsageError("which program? Its name must end in .py; see --help")
    if not os.path.isfile(arguments[start]):
        raise UsageError(f"there is no file {arguments[start]}")
    own, for_submit, for_slurm = _sort_options(arguments[:start])
    if not any(word.startswith(("--checkpoint-dir", "firesteel.checkpoint.dir=")) for word in for_submit):
        for_submit += ["--checkpoint-dir", "firesteel-checkpoints"]
    Options(for_submit)  # A mistake should not wait in the queue.
    script = _script(own, for_slurm, [*for_submit, *arguments[start:]], os.path.basename(arguments[start]))
    if "--dry-run" in own:
        print(script, end="")
        return 0
    if not which("sbatch"):
        raise UsageError("sbatch is not on PATH; without Slurm, use `firesteel submit`")
    return subprocess.run(["sbatch"], input=script, text=True).returncode


def _is_program(arguments: list[str], index: int) -> bool:
    is_value = index > 0 and arguments[index - 1] in ("--py-files", "--files", "--name", "--conf", "--job-name", "-J")
    return arguments[index].endswith(".py") and not arguments[index].startswith("-") and not is_value


def _sort_options(words: list[str]) -> tuple[dict[str, str], list[str], list[str]]:
    own = {"--notice": "120", "--max-requeues": "20"}
    for_submit, for_slurm = [], []
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if name == "--dry-run":
            own[name] = ""
        elif name in own:
            own[name] = value if equals else next(rest, "")
            if not own[name].isdecimal():
                raise UsageError(f"{name} takes a whole number, not {own[name]!r}")
        elif name in OPTIONS:
            for_submit += [word] if equals or not OPTIONS[name][0] else [word, next(rest, "")]
        else:
            for_slurm.append(word)
    return own, for_submit, for_slurm


def _script(own: dict[str, str], for_slurm: list[str], for_submit: list[str], name: str) -> str:
    return f"""\
#!/bin/sh
#SBATCH --job-name={shlex.quote(name)}
#SBATCH --signal=B:USR1@{own["--notice"]}
#SBATCH --requeue --open-mode=append --no-kill
#SBATCH {shlex.join(for_slurm)}
export FIRESTEEL_NOTICE={own["--notice"]} FIRESTEEL_MAX_REQUEUES={own["--max-requeues"]}
exec {shlex.join([sys.executable, "-m", "firesteel", "submit", *for_submit])}
""".replace("#SBATCH \n", "")
