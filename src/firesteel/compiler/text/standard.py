"""The standard library's pure functions on text, as calls into CPython."""

from __future__ import annotations

import base64
import hashlib
import html
import posixpath
import string
import unicodedata
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib import parse

from firesteel.compiler.dispatch import get_item
from firesteel.compiler.tables import function
from firesteel.compiler.text.foreign import MEMBERS, Maybe, Result, call_python, calling, named
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NoneType, Tuple, Value

_Hash = type(hashlib.md5(usedforsecurity=False))

_FUNCTIONS: dict[Any, dict[str, Result]] = {
    base64: named("b64encode b64decode urlsafe_b64encode urlsafe_b64decode", bytes),
    hashlib: named("md5 sha1 sha224 sha256 sha384 sha512", _Hash),
    html: named("escape unescape", str),
    parse: {"urlparse": parse.ParseResult, "urlsplit": parse.SplitResult}
    | named("quote quote_plus unquote unquote_plus urljoin", str),
    posixpath: named("basename dirname join normpath", str),
    string: {"capwords": str},
    unicodedata: named("normalize category name bidirectional east_asian_width", str) | {"combining": int},
    zlib: named("crc32 adler32", int),
}
_URL = named("scheme netloc path query fragment geturl __getitem__", str) | {"port": Maybe(int)}
_URL |= named("hostname username password", Maybe(str))
MEMBERS |= {
    _Hash: {"hexdigest": str, "digest": bytes, "update": NoneType},
    parse.ParseResult: _URL | {"params": str},
    parse.SplitResult: _URL,
}

for _module, _results in _FUNCTIONS.items():
    for _name, _result in _results.items():
        function(getattr(_module, _name))(calling(getattr(_module, _name), _result))


def _pair(callee: Callable[[str], tuple[str, str]], t: Trace, path: Value, /) -> Tuple:
    both = call_python(t, lambda given: list(callee(given)), list, path)
    return Tuple([get_item(t, both, t.constant(index)) for index in range(2)])


for _callee in (posixpath.split, posixpath.splitext):
    function(_callee)(partial(_pair, _callee))
