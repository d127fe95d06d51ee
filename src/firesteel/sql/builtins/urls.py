"""The parts of URLs, as java.net.URI finds them, and the encoding of HTML forms."""

from __future__ import annotations

import re
from functools import partial
from urllib.parse import quote_plus, unquote_plus

from firesteel.errors import IllegalArgumentException
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import apply, builtin, call, scalar
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime.adapters import OnRows
from firesteel.sql.types import STRING

_SCHEME = "[A-Za-z][A-Za-z0-9+.-]*:"
_START = f"^(?:{_SCHEME})?"
_BEFORE_PATH = f"^(?:{_SCHEME}(?=/)|(?!{_SCHEME}))(?://[^/?#]*(?![^/?#])|(?!//))"
_LABEL = "(?!-)[A-Za-z0-9-]+(?<!-)"
_HOST = rf"\[[0-9A-Fa-f:.]+\]|(?:\d{{1,3}}\.){{3}}\d{{1,3}}|(?:(?:{_LABEL}\.)+(?!\d))?{_LABEL}\.?"
_PORT = r"(?::\d*)?(?![^/?#])"
# In each, group 1 is the part.
_PARTS = {
    "HOST": f"{_START}//(?:[^/?#@]*@)?({_HOST}){_PORT}",
    "PATH": f"{_BEFORE_PATH}([^?#]*)",
    "QUERY": rf"{_BEFORE_PATH}[^?#]*\?([^#]*)",
    "REF": "#(.*)",
    "PROTOCOL": f"^({_SCHEME[:-1]}):",
    "FILE": f"{_BEFORE_PATH}([^#]*)",
    "AUTHORITY": f"{_START}//([^/?#]+)",
    "USERINFO": f"{_START}//([^/?#@]*)@(?:{_HOST}){_PORT}",
}
_BAD_ESCAPE = "%(?![0-9A-Fa-f]{2})"
_FAULTS = [
    r'[\x00-\x20"<>\\^`{|}\x7f-\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]',
    _BAD_ESCAPE,
    "#.*#",
]
_FAULTS_AT_START = [f"(?!{_SCHEME})[^/?#]*:", rf"{_SCHEME}(?:#|\z)", rf"{_START}//\z", rf"{_BEFORE_PATH}[^?#]*[\[\]]"]


def _text(value: str) -> Expr:
    return literal(value, STRING)


def _group(text: Expr, pattern: Expr) -> Expr:
    return apply("when", apply("rlike", text, pattern), apply("regexp_extract", text, pattern))


def _parse_url(is_try: bool, url: Expr, part: Expr, key: Expr | None = None) -> Expr:
    url, part = coerced(url, STRING), coerced(part, STRING)
    branches = [(apply("=", part, _text(name)), _text(_PARTS[name])) for name in (["QUERY"] if key else _PARTS)]
    found = _group(url, apply("when", *[arg for branch in branches for arg in branch]))
    if key:
        found = _group(found, apply("concat", _text("(?:&|^)"), key, _text("=([^&]*)")))
    faults = [apply("rlike", url, _text(fault)) for fault in (*_FAULTS, f"^(?:{'|'.join(_FAULTS_AT_START)})")]
    failure = literal(None, STRING) if is_try else call("invalid_url", OnRows(_refuse_url), [url], STRING)
    return apply("when", apply("or", *faults), failure, found)


def _refuse_url(url: str) -> str:
    raise IllegalArgumentException(f"[INVALID_URL] {url!r} is not a URL; try_parse_url gives null for it")


builtin("parse_url")(partial(_parse_url, False))
builtin("try_parse_url")(partial(_parse_url, True))


def _encoded(text: str) -> str:
    return quote_plus(text, safe="*").replace("~", "%7E")


def _decoded(is_try: bool, text: str) -> str | None:
    if not re.search(_BAD_ESCAPE, text):
        return unquote_plus(text)
    if is_try:
        return None
    raise IllegalArgumentException(f"[CANNOT_DECODE_URL] In {text!r}, a % lacks its two hexadecimal digits")


scalar("url_encode", [STRING], STRING, OnRows(_encoded))
scalar("url_decode", [STRING], STRING, OnRows(partial(_decoded, False)))
scalar("try_url_decode", [STRING], STRING, OnRows(partial(_decoded, True)), nullable=True)
