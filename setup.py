"""`python setup.py build_ext --inplace [--bounds-checks | --sanitize]` builds ext/ into the checkout, by asking Meson.

Ranks then run from src/ with no import hook. To install the package, use pip.
"""

import compileall
import filecmp
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VARIANTS = {
    "": [],
    "--bounds-checks": ["-Dbounds_checks=true"],
    "--sanitize": ["-Db_sanitize=address", "-Db_lundef=false", "-Doptimization=1"],
}


def meson(*arguments: str | Path) -> None:
    # The interpreter's own Cython and Ninja come first, whether or not its environment is activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    command = [sys.executable, "-m", "mesonbuild.mesonmain", *arguments]
    if status := subprocess.call(command, cwd=ROOT, env={**os.environ, "PATH": path}):
        sys.exit(status)


def build_in_place(variant: str) -> None:
    build = ROOT / "build" / (sys.implementation.cache_tag + variant[1:])
    if not (build / "build.ninja").exists():
        meson("setup", build, *VARIANTS[variant])
    meson("compile", "-C", build)
    for target in json.loads((build / "meson-info" / "intro-targets.json").read_text()):
        if target["installed"]:
            publish(Path(target["filename"][0]))
    # As pip does. Otherwise, where Python writes no bytecode itself, every rank would compile the source at each start.
    compileall.compile_dir(ROOT / "src", quiet=1)


def publish(built: Path) -> None:
    """Rename into place: overwriting a library would crash the processes that have it loaded."""
    final = ROOT / "src" / "firesteel" / "_ext" / built.name
    if not (final.exists() and filecmp.cmp(built, final, shallow=False)):
        partial = final.with_name(f".{os.getpid()}.{final.name}")
        shutil.copy(built, partial)
        partial.replace(final)


if __name__ == "__main__":
    variant = " ".join(sys.argv[3:])
    if sys.argv[1:3] != ["build_ext", "--inplace"] or variant not in VARIANTS:
        sys.exit(__doc__)
    build_in_place(variant)
