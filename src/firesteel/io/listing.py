"""From what a user typed (files, directories, globs, comma lists) to a sorted list of files."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import translate
from typing import NamedTuple

from firesteel.errors import InputError, PathNotFound
from firesteel.io.stores import LOCAL, File, Settings, Store, locate

Location = str | os.PathLike[str]

RECURSIVE = "mapreduce.input.fileinputformat.input.dir.recursive"
STAGING_MARK = ".firesteel-saving-"
MAX_ALTERNATIVES = 100_000
"""The most patterns that the braces of one glob may stand for."""


class Listed(NamedTuple):
    """Files that have been found already, and what the user called them."""

    location: str
    files: list[File]


def list_files(location: Location, settings: Settings) -> list[File]:
    """The items of a comma list keep their order; the files of each item are sorted."""
    text = os.fspath(location)
    store, path = locate(text, settings) if "://" not in text or "," not in text else (None, "")
    # A local name that exists is taken as it is, whatever commas or brackets it holds.
    items = [text] if store is LOCAL and os.path.lexists(path) else _split_at_commas(text)
    recursive = settings.get(RECURSIVE, "").lower() == "true"
    files: list[File] = []
    for item in items:
        try:
            files += [file for match in matches(item, settings) for file in _contents(match, recursive)]
        except PathNotFound:
            raise
        except OSError as error:
            raise InputError(f"Cannot list {item}: {error}") from None
    return files


def matches(item: str, settings: Settings) -> list[File]:
    """The files and directories that one path or glob names."""
    if not item:
        raise PathNotFound("An input path is empty.")
    store, path = locate(item, settings)
    is_pattern = re.search(r"[*?\[{\\]", path)
    if (store is LOCAL or not is_pattern) and (file := store.find(store.absolute(path))):
        return [file]
    if not is_pattern:
        raise PathNotFound(f"Input path does not exist: {store.prefix}{store.absolute(path)}")
    found = {file.path: file for pattern in _alternatives(path) for file in _glob(store, pattern)}
    if not found:
        raise PathNotFound(f"Input pattern {store.prefix}{store.absolute(path)} matches no files.")
    return [found[path] for path in sorted(found)]


def name_matcher(pattern: str) -> Callable[[str], object]:
    """Tests a file's name against a glob."""
    choices = [translate(re.sub(r"\\(.)|\[\^", _for_fnmatch, choice)) for choice in _alternatives(pattern)]
    return re.compile("|".join(choices)).match


def _is_hidden(file: File) -> bool:
    return file.name.startswith((".", "_"))


def _contents(match: File, recursive: bool) -> Iterator[File]:
    if not match.is_directory:
        yield match
        return
    for child in sorted(match.store.children(match.path), key=lambda file: file.path):
        if _is_hidden(child):
            continue
        if child.is_directory and not recursive:
            raise InputError(
                f"{child} is a directory inside the input. Name the files with a glob, such as {match}/*, "
                f"or read every level with --conf spark.hadoop.{RECURSIVE}=true."
            )
        yield from _contents(child, recursive)


def _glob(store: Store, pattern: str) -> list[File]:
    paths = ["/" if pattern.startswith("/") else store.absolute("")]
    found: list[File] | None = None
    for part in filter(None, pattern.split("/")):
        if re.search(r"[*?\[\\]", part):
            is_wanted = name_matcher(part)
            parents = _existing(store, paths) if found is None else found
            found = [
                child
                for parent in parents
                if parent.is_directory
                for child in store.children(parent.path)
                if is_wanted(child.name) and STAGING_MARK not in child.name
            ]
            paths = [file.path for file in found]
        else:
            paths, found = [store.absolute(posixpath.join(path, part)) for path in paths], None
    return _existing(store, paths) if found is None else [file for file in found if not _is_hidden(file)]


def _existing(store: Store, paths: list[str]) -> list[File]:
    return [file for path in paths if (file := store.find(path))]


def _for_fnmatch(match: re.Match[str]) -> str:
    if match[1] is None:
        return "[!"
    return f"[{match[1]}]" if match[1] in "*?[" else match[1]


def _punctuation(text: str) -> Iterator[tuple[int, str, int]]:
    """Each unescaped brace and comma: its position, itself, and the number of open braces after it."""
    depth = 0
    for match in re.finditer(r"\\.|[{},]", text):
        if len(mark := match[0]) == 1:
            depth = max(0, depth + (mark == "{") - (mark == "}"))
            yield match.start(), mark, depth


def _split_at_commas(text: str) -> list[str]:
    cuts = [at for at, mark, depth in _punctuation(text) if mark == "," and depth == 0]
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True)]


def _alternatives(pattern: str) -> list[str]:
    """`a{b,c{d,e}}` as `ab`, `acd` and `ace`."""
    done: list[str] = []
    waiting = [pattern]
    while waiting:
        text = waiting.pop()
        marks = _punctuation(text)
        start = next((at for at, mark, _ in marks if mark == "{"), None)
        end = next((at for at, _, depth in marks if depth == 0), None)
        if start is None or end is None:
            done.append(text)
        else:
            waiting += [text[:start] + choice + text[end + 1 :] for choice in _split_at_commas(text[start + 1 : end])]
        if len(done) + len(waiting) > MAX_ALTERNATIVES:
            raise InputError(f"The braces of {pattern} stand for more than {MAX_ALTERNATIVES:,} paths. Use * or ?.")
    return done
