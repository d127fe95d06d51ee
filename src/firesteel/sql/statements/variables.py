"""SET and RESET, whose keys and values are not SQL, and the `${name}` that stands for a setting's text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from firesteel.errors import ParseException
from firesteel.sql.settings import spark_default

if TYPE_CHECKING:
    from firesteel.sql.session import RuntimeConfig

_PREFIX = r"(?:(?:hivevar|hiveconf|spark|sparkconf):)?"
_KEY = rf"{_PREFIX}`?(?P<key>[\w.:-]+)`?"
_SECRET = re.compile(r"secret|password|token|access[.]?key", re.IGNORECASE)
_COMMAND = re.compile(r"(?:\s|--[^\n]*\n|/\*.*?\*/)*+(SET|RESET)\b(.*)", re.IGNORECASE | re.DOTALL)


def substituted(text: str, conf: RuntimeConfig) -> str:
    """A name that has no value is left as it is."""
    if "${" not in text or str(conf.get("spark.sql.variable.substitute", "true")).lower() != "true":
        return text
    return re.sub(rf"\$\{{{_KEY}\}}", lambda found: str(conf.get(found["key"], found[0])), text)


def run_if_setting(text: str, conf: RuntimeConfig) -> list[tuple[str, str]] | None:
    """The keys and values to show, if it is such a statement."""
    if not (command := _COMMAND.match(text)):
        return None
    rest, is_set = command[2].strip().rstrip(";").strip(), command[1].upper() == "SET"
    if zone := re.fullmatch(r"""TIME\s+ZONE\s+['"](.*)['"]""", rest, re.IGNORECASE):
        rest = f"spark.sql.session.timeZone={zone[1]}"
    if is_set and not rest:
        return [(key, _shown(key, value)) for key, value in sorted(conf.getAll.items())]
    found = re.fullmatch(rf"{_KEY}\s*(?:=\s*(?P<value>.*))?", rest, re.DOTALL)
    if not found or (found["value"] is not None and not is_set):
        raise ParseException("[INVALID_SET_SYNTAX] Expected SET, SET key, SET key=value, or RESET key")
    key = found["key"]
    if not is_set:
        conf.unset(key)
        return []
    if found["value"] is not None:
        conf.set(key, found["value"])
    return [(key, _shown(key, str(conf.get(key, spark_default(key) or "<undefined>"))))]


def _shown(key: str, value: str) -> str:
    return "*********(redacted)" if _SECRET.search(f"{key}={value}") else value
