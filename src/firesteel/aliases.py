"""Makes `import pyspark` give Firesteel, even where PySpark is installed."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_PACKAGES = {"pyspark": "firesteel", "graphframes": "firesteel.graph"}


class _Aliases:
    """Finder and loader in one. Both names give the same module, so a class is itself under either."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, dot, rest = name.partition(".")
        if package not in _PACKAGES:
            return None
        real = _PACKAGES[package] + dot + rest
        try:
            module = import_module(real)
        except ModuleNotFoundError as error:
            if not f"{real}.".startswith(f"{error.name}."):
                raise
            raise ModuleNotFoundError(f"No module named {name!r}: Firesteel does not provide it", name=name) from None
        return ModuleSpec(name, self, loader_state=module)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        assert placeholder.__spec__
        sys.modules[placeholder.__name__] = placeholder.__spec__.loader_state


_finder = _Aliases()


def install() -> None:
    if not installed():
        sys.meta_path.insert(0, _finder)


def installed() -> bool:
    return _finder in sys.meta_path
