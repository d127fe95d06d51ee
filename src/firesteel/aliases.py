"""Gives Firesteel PySpark's module paths, and makes `import pyspark` give Firesteel even where PySpark is installed."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_PACKAGES = {"pyspark": "firesteel", "graphframes": "firesteel.graph"}
# PySpark's modules that have another name here. Those under `pyspark.core` are the top level's.
MOVED = {
    "firesteel.accumulators": "firesteel.shared.accumulators",
    "firesteel.broadcast": "firesteel.shared.broadcast",
    "firesteel.cloudpickle": "cloudpickle",
    "firesteel.conf": "firesteel.rdd.conf",
    "firesteel.context": "firesteel.rdd.context",
    "firesteel.core": "firesteel",
    "firesteel.errors.exceptions": "firesteel.errors",
    "firesteel.errors.exceptions.base": "firesteel.errors",
    "firesteel.errors.exceptions.captured": "firesteel.errors",
    "firesteel.files": "firesteel.shared.files",
    "firesteel.resultiterable": "firesteel.records",
    "firesteel.serializers": "firesteel.rdd.serializers",
    "firesteel.sql.classic": "firesteel.sql",
    "firesteel.sql.classic.column": "firesteel.sql.column",
    "firesteel.sql.classic.dataframe": "firesteel.sql.dataframe",
    "firesteel.sql.conf": "firesteel.sql.session",
    "firesteel.sql.pandas": "firesteel.sql",
    "firesteel.sql.pandas.functions": "firesteel.sql.functions",
    "firesteel.statcounter": "firesteel.rdd.statcounter",
    "firesteel.status": "firesteel.rdd.status",
    "firesteel.storagelevel": "firesteel.rdd.storagelevel",
    "firesteel.taskcontext": "firesteel.shared.task",
    "firesteel.util": "firesteel.rdd.threads",
}


class _Aliases:
    """Finder and loader in one. Both names give the same module, so a class is itself under either."""

    def __init__(self) -> None:
        self.packages = {"firesteel": "firesteel"}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, dot, rest = name.partition(".")
        if package not in self.packages:
            return None
        real = (self.packages[package] + dot + rest).replace("firesteel.core.", "firesteel.")
        real = MOVED.get(real, real)
        if real == name:
            return None
        try:
            module = import_module(real)
        except ModuleNotFoundError as error:
            if not f"{real}.".startswith(f"{error.name}."):
                raise
            raise ModuleNotFoundError(
                f"No module named {name!r}: Firesteel does not provide it yet", name=name
            ) from None
        return ModuleSpec(name, self, loader_state=module)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        assert placeholder.__spec__
        sys.modules[placeholder.__name__] = placeholder.__spec__.loader_state


_finder = _Aliases()
sys.meta_path.insert(0, _finder)


def install() -> None:
    _finder.packages |= _PACKAGES


def installed() -> bool:
    return "pyspark" in _finder.packages
