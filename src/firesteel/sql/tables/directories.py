"""Finds a table's files, and the values that Hive-style directories such as `year=2024` give their rows."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from urllib.parse import quote, unquote

from firesteel.errors import AnalysisException, InputError, PathNotFound
from firesteel.io.listing import matches, name_matcher
from firesteel.io.stores import LOCAL, File, Settings, locate
from firesteel.sql import types
from firesteel.sql.formats.options import Options
from firesteel.sql.types import DataType

NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"
Values = tuple[str | None, ...]


class NoSuchPath(PathNotFound, AnalysisException):
    pass


def directory_name(column: str, value: str | None) -> str:
    return f"{_escaped(column)}={_escaped(value) if value else NULL_VALUE}"


def _escaped(text: str) -> str:
    return re.sub(r"""[\x00-\x1f"#%'*/:=?\\\x7f{\[\]^]""", lambda match: f"%{ord(match[0]):02X}", text)


class Directories:
    """`values` has, for each directory that holds some of the `files`, its text for each of the partition `columns`."""

    def __init__(self, paths: Sequence[str], options: Options, settings: Settings, least_size: int = 1) -> None:
        self._is_recursive = options.flag("recursiveFileLookup")
        is_wanted = name_matcher(options.text("pathGlobFilter", default="*"))
        after, before = (_time_of(options, name) for name in ("modifiedAfter", "modifiedBefore"))
        base = options.text("basePath")
        self.files: list[File] = []
        roots: dict[str, str] = {}
        for match in _matches(paths, settings):
            root = _base(match, base, settings) if base else match.url if match.is_directory else directory_of(match)
            for file in self._leaves(match):
                is_recent = (after is None or file.modified > after) and (before is None or file.modified < before)
                if file.size >= least_size and is_recent and is_wanted(file.name):
                    self.files.append(file)
                    roots[directory_of(file)] = root
        self.columns: list[str] = []
        self.values: dict[str, Values] = dict.fromkeys(roots, ())
        if not self._is_recursive:
            self._discover(roots)

    def _leaves(self, found: File) -> Iterator[File]:
        if not found.is_directory:
            yield found
            return
        for child in sorted(found.store.children(found.path), key=lambda file: file.path):
            is_partition = child.is_directory and "=" in child.name
            is_hidden = child.name.startswith(".") or (child.name.startswith("_") and not is_partition)
            if not is_hidden and (is_partition or self._is_recursive or not child.is_directory):
                yield from self._leaves(child)

    def _discover(self, roots: dict[str, str]) -> None:
        first = next(iter(roots), "")
        for directory, root in roots.items():
            pairs = [part.split("=", 1) for part in directory.removeprefix(root).split("/") if "=" in part]
            columns = [unquote(name) for name, _ in pairs]
            if directory == first:
                self.columns = columns
            elif [name.lower() for name in columns] != [name.lower() for name in self.columns]:
                raise InputError(
                    f"[CONFLICTING_PARTITION_COLUMN_NAMES] The files in {first} are partitioned by {self.columns}, "
                    f"but those in {directory} by {columns}. Read them apart, or with recursiveFileLookup=true."
                )
            self.values[directory] = tuple([None if text in (NULL_VALUE, "") else unquote(text) for _, text in pairs])


def directory_of(file: File) -> str:
    return file.url.rpartition("/")[0]


def url_of(file: File) -> str:
    """As Spark spells it."""
    return ("file://" if file.store is LOCAL else file.store.prefix) + quote(os.fsencode(file.path), "/=,:+@&$;!*'()")


def _matches(paths: Sequence[str], settings: Settings) -> list[File]:
    try:
        return [match for path in paths for match in matches(path, settings)]
    except PathNotFound as error:
        raise NoSuchPath(f"[PATH_NOT_FOUND] {error}") from None


def _base(match: File, base: str, settings: Settings) -> str:
    store, path = locate(base, settings)
    url = store.prefix + store.absolute(path)
    if not posixpath.join(match.url, "").startswith(posixpath.join(url, "")):
        raise AnalysisException(f"The option basePath={base!r} must name a directory above {match}")
    return url


def _time_of(options: Options, name: str) -> float | None:
    """In nanoseconds."""
    if (text := options.text(name)) is None:
        return None
    try:
        return datetime.fromisoformat(text).timestamp() * 1e9
    except ValueError:
        raise options.invalid(name, "a time such as 2024-06-01T13:00:00") from None


def type_of_values(texts: set[str]) -> DataType:
    kinds = set(map(_type_of_value, texts))
    for wider in ([types.INTEGER, types.LONG], [types.INTEGER, types.DOUBLE], [types.DATE, types.TIMESTAMP]):
        if kinds == set(wider):
            return wider[1]
    return kinds.pop() if len(kinds) == 1 else types.STRING if kinds else types.NULL


def _type_of_value(text: str) -> DataType:
    if re.fullmatch(r"[-+]?[0-9]{1,38}", text):
        size = abs(2 * int(text) + 1)
        return types.INTEGER if size < 2**32 else types.LONG if size < 2**64 else types.DecimalType(len(str(size // 2)))
    if re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|NaN|-?Infinity", text):
        return types.DOUBLE
    if re.fullmatch(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d+)?)?", text):
        try:
            datetime.fromisoformat(text)
        except ValueError:
            return types.STRING
        return types.TIMESTAMP if " " in text else types.DATE
    return types.STRING
