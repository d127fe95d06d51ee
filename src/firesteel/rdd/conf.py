"""Settings."""

from __future__ import annotations

import json
import os
from typing import Any, Self


class SparkConf:
    """Starts from what `firesteel submit` was given, unless `loadDefaults` is false."""

    def __init__(self, loadDefaults: bool = True) -> None:
        self._values: dict[str, str] = json.loads(os.environ.get("FIRESTEEL_CONF", "{}")) if loadDefaults else {}

    def set(self, key: str, value: Any) -> Self:
        self._values[key] = str(value)
        return self

    def setMaster(self, value: str) -> Self:
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> Self:
        return self.set("spark.app.name", value)

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._values.get(key, defaultValue)
