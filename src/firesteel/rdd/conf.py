"""Settings."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any, Self

from firesteel.errors import NeedsJvm, UnknownSetting

# As Java's system properties do in Spark, these give every new SparkConf its defaults.
system_properties: dict[str, str] = {}

_OWN_KEYS = [
    f"firesteel.{name}"
    for name in (
        "checkpoint.dir",
        "checkpoint.interval",
        "checkpoint.resume",
        "input.encoding",
        "input.strict",
        "report",
    )
]


def checked_key(key: str) -> str:
    """Spark's keys are too many to know, and programs add their own, but a slip in one of ours can be caught."""
    if str(key).startswith("firesteel.") and key not in _OWN_KEYS:
        from difflib import get_close_matches

        raise UnknownSetting(f"there is no setting {key}; did you mean {get_close_matches(key, _OWN_KEYS, 1, 0)[0]}?")
    return key


class SparkConf:
    """Starts from what `firesteel submit` was given, unless `loadDefaults` is false."""

    def __init__(self, loadDefaults: bool = True, _jvm: None = None, _jconf: None = None) -> None:
        if _jvm is not None or _jconf is not None:
            raise NeedsJvm("There is no JVM to take settings from; use SparkConf().setAll(pairs)")
        self._values: dict[str, str] = {}
        if loadDefaults:
            self.setAll(_submitted().items())
            self.setAll(item for item in system_properties.items() if item[0].startswith(("spark.", "firesteel.")))

    def set(self, key: str, value: Any) -> Self:
        self._values[checked_key(key)] = str(value)
        return self

    def setIfMissing(self, key: str, value: Any) -> Self:
        return self if self.contains(key) else self.set(key, value)

    def setAll(self, pairs: Iterable[tuple[str, Any]]) -> Self:
        for key, value in pairs:
            self.set(key, value)
        return self

    def setMaster(self, value: str) -> Self:
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> Self:
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> Self:
        return self.set("spark.home", value)

    def setExecutorEnv(
        self, key: str | None = None, value: str | None = None, pairs: Iterable[tuple[str, str]] | None = None
    ) -> Self:
        if (key is None) == (pairs is None):
            raise RuntimeError("setExecutorEnv takes either a key and a value, or pairs")
        variables = {key: value}.items() if pairs is None else pairs
        return self.setAll((f"spark.executorEnv.{name}", text) for name, text in variables)

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._values.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._values.items())

    def contains(self, key: str) -> bool:
        return key in self._values

    def toDebugString(self) -> str:
        return "\n".join(f"{key}={value}" for key, value in sorted(self._values.items()))

    def _under(self, prefix: str) -> dict[str, str]:
        """The settings whose keys start with `prefix`, without it."""
        return {key.removeprefix(prefix): value for key, value in self._values.items() if key.startswith(prefix)}

    def _list(self, key: str) -> list[str]:
        return [item.strip() for item in self._values.get(key, "").split(",") if item.strip()]

    def _count(self, key: str) -> int | None:
        if (text := self.get(key)) is None:
            return None
        if not text.strip().isdecimal() or not int(text):
            raise ValueError(f"{key} must be a whole number of at least 1, not {text!r}")
        return int(text)

    def _bytes(self, key: str) -> int | None:
        if (text := self.get(key)) is None:
            return None
        if not (size := re.fullmatch(r"(\d+)([kmgtp]?)b?", text.strip().lower())):
            raise ValueError(f"{key} must be a size such as 512m or 4g, not {text!r}")
        return int(size[1]) << 10 * " kmgtp".index(size[2] or " ")


def _submitted() -> dict[str, str]:
    if "FIRESTEEL_CONF" not in os.environ:
        return {}
    import json

    return dict(json.loads(os.environ["FIRESTEEL_CONF"]))
