"""Compiled operations on text, held against CPython."""

import base64
import calendar
import csv
import hashlib
import io
import json
import os.path
import re
import string
import time
import unicodedata
import zlib
from datetime import UTC, date, datetime, timedelta, timezone
from urllib.parse import unquote, urlparse

import pytest
from differential import check
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from firesteel.compiler.text import fields
from firesteel.records import Row

ROUNDS = int(os.environ.get("FIRESTEEL_FUZZ_ROUNDS", "1"))
MODULES = (base64, calendar, csv, hashlib, io, json, os, re, string, time, unicodedata, zlib)
NAMESPACE = {value.__name__: value for value in (*MODULES, date, datetime, timedelta, unquote, urlparse)}
NAMESPACE |= {
    "SEP": ", ",
    "WORD": re.compile(r"(?P<first>\w)(\w+)?"),
    "BARE": str.maketrans("", "", string.punctuation + "…"),
    "LONGER": {"a": "xy"},
    "UTC": UTC,
    "START": datetime(2020, 2, 28, 12, 30),
}

PIECES = [*"aabAB  ,,.-'\"\\1209\t\n\x1c\x00éÉßΣσǆİ日あ٣…\xa0\u2003😀", "ab", "ab" * 17, "é" * 30]
WORDS = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(max_size=8)
SMALL = st.integers(-7, 12)
INTS = SMALL | st.integers(-(2**63) + 1, 2**63 - 1)
FLOATS = st.floats() | st.integers(-99999, 99999).map(lambda n: n / 1000)
NUMERALS = st.text("0123456789", max_size=10) | st.text("0123456789..-+e _", max_size=9) | FLOATS.map(str) | WORDS
MOMENTS = st.datetimes(datetime(1000, 1, 1)) | st.datetimes(datetime(2019, 1, 1), datetime(2021, 1, 1))


def collected(strategy):
    found = []

    @settings(
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        max_examples=12 * ROUNDS,
    )
    @given(st.lists(strategy, min_size=12, max_size=12))
    def collect(rows):
        found.extend(rows)

    collect()
    return found


def function_of(names, expression):
    """A function of one record. It catches the usual errors, so that raising them is compiled too."""
    body = f"try: return {expression}\n except (ValueError, LookupError) as error: return None"
    scope = dict(NAMESPACE)
    exec(f"def f(row):\n {names} = row\n {body}", scope)
    return scope["f"]


def lines(table):
    return [line.strip() for line in table.strip().splitlines()]


@pytest.fixture(scope="module")
def text_rows():
    return collected(st.tuples(TEXTS, WORDS, SMALL, SMALL))


@pytest.mark.parametrize(
    "expression",
    lines(r"""
    len(s), bool(s), s == w, s != "ab", s < w, s >= w, s + w + "!", s * i, 2 * w, s + SEP
    w in s, "a" in s, "ab" in s, "aba" not in s, "é" in s, SEP in s, "" in s, s in "abab"
    s[i:j], s[i:], s[:j], s[:], s[::-1], s[1:-1], s[:2]
    s[i], s[0], s[-1]
    s[i::j]
    [c for c in s], sorted(s), sorted(w), list(reversed(s)), [s[k:k + 3] for k in range(len(s) - 2)]
    [ord(c) for c in s], chr(abs(i) * 7777)
    s.lower(), s.upper(), s.casefold(), s.title(), s.capitalize(), s.swapcase(), str.lower(w)
    w.isalpha(), w.isalnum(), w.isdigit(), w.isdecimal(), w.isnumeric(), w.isspace(), w.isascii()
    w.islower(), w.isupper(), w.istitle(), w.isprintable(), w.isidentifier()
    s.find(w), s.rfind(w), s.count(w), s.find("b"), s.count("a"), s.find(w, i), s.rfind("a", i, j), s.count(w, i, j)
    s.index(w), s.rindex(w)
    s.startswith(w), s.endswith(w), s.startswith("a"), s.endswith(("a", "é", w)), s.startswith(w, i), s.endswith("")
    s.removeprefix(w), s.removesuffix(w), s.strip(), s.lstrip(), s.rstrip(), s.strip(w), s.rstrip(string.punctuation)
    s.split(), s.split(","), s.split(",", i), s.split(None, i), s.split(maxsplit=1), s.split(SEP), s.split(",", 1)
    s.split(w), s.rsplit(w, i), s.rsplit(None, i), s.splitlines(), s.splitlines(True)
    s.split(",")[i]
    len(f := s.split(",")), f[0], len(f) > 3 and f[3], len(g := s.split()), len(g) > 2 and (g[0], g[2])
    len(f := (s * 3).split("a", 2)), f[1], len(f) > 2 and f[2], s.split(None, 1)[1], s.split(",", 0)[0]
    (s * 9).split("b")[5], (s * 2).encode().split()[1], (s.split(",") if i > 0 else s.split("a"))[0]
    s.partition(w), s.rpartition(w), s.partition(",")
    w.join(s.split()), "".join(sorted(s)), SEP.join([s, w]), "-".join(c for c in s if c != w), w.join(s)
    [w.join([c.upper() + w for c in s * 4] + [k]) for k in "ab"], "".join(c.upper() * 3 + w for c in s * 9)
    s.replace(w, "xy"), s.replace("a", w), s.replace(",", ""), s.replace("ab", "c", i)
    w.ljust(i), w.rjust(i, "*"), w.zfill(i), w.center(i), w.ljust(i, "é"), w.expandtabs()
    s.translate(BARE), s.translate(str.maketrans("ab", "ba", ",")), s.translate(str.maketrans(LONGER))
    s.encode(), s.encode("ascii", "ignore").decode(), bytes(s, "utf-8"), str(s.encode(), "utf8"), s.encode("utf-16")
    s.encode()[i:j].decode()
    (b := s.encode()).split(), b.strip(), b.lower(), b.split(b","), len(b), list(b), b.find(b"a"), b + b"x", b.hex()
    repr(s), str((s, i)), str(s.split()), repr(tuple(w)), str(s.encode()), ascii(w), str(None), f"{s!r:>9}|{w:.2}"
    "{} {}".format(s, i), "{1:^7}{0[0]}{k!r}".format((s,), w, k=j), "%s=%5s %-4s|%%" % (s, w, i), f"{w:*<5}{w:05}"
    re.findall(r"[a-z']+", s), re.split(r"\W+", s), re.sub(r"[^\w\s]", "", s), re.findall(r"(a)(b)?", s, re.I | re.A)
    re.split(r"(,)", s, maxsplit=abs(i)), re.sub(r"(a)(b)?", r"[\2\g<1>\g<0>\n]", s, count=abs(j)), re.sub("", "-", w)
    (m.group(0, "first", 2), m[1], m.groups(), m.groups("x"), m.span(), m.end(2)) if (m := WORD.search(s)) else None
    bool(WORD.match(s)), re.fullmatch("a.*", s) is None, [(m.start(), m.group()) for m in WORD.finditer(s)]
    WORD.sub(lambda m: m[1].upper(), s), re.compile("a|b").sub(w.replace("\\", ""), s), re.findall(r"(\d)\D", s)
    re.findall(r"(?:a*)*b", s), re.sub(re.escape(w), "", s), (m := re.search(r"(?>(a))b?", s)) and m.group(1)
    re.sub("[%s]" % re.escape(SEP + "-"), "", s), s.translate(str.maketrans(SEP, "_" * len(SEP))), os.path.splitext(s)
    (m := WORD.search(s)) and m.groupdict(), list(csv.DictReader([s, "a,b"], ["x", "y"])), "%(a)s" % dict(a=s)
    str({s: i, 1: [w]}), json.dumps({"z": s, "é": {i: w}}), json.dumps({"z": [], "a": i}, sort_keys=True), str(())
    next(csv.reader([s])), list(csv.reader(io.StringIO(w), delimiter="-", quotechar="'"))
    unicodedata.normalize("NFKD", s), [c for c in s if unicodedata.category(c) != "Ll"], os.path.basename(s)
    hashlib.md5(s.encode()).hexdigest(), zlib.crc32(s.encode()), base64.b64encode(s.encode()), unquote(s), hex(i)
    (u := urlparse("http://" + s + "/x")).netloc, u.hostname, u.port, u[2]
    json.dumps([s, i, (w, None, i > 0, j / 3)]), json.dumps(s.split(), ensure_ascii=False, separators=(",", ":"))
    """),
)
def test_text(expression, text_rows):
    check(function_of("s, w, i, j", f"({expression})"), text_rows)


@pytest.mark.parametrize("expression", ["int(s)", "float(s)", "int(s, 16)", "int(s.encode())", "float(s.encode())"])
def test_parsing(expression):
    check(
        function_of("s", expression), [*collected(NUMERALS), "-0", "-.5", "5.", ".", "-", "-.", "1234.567", "-1234.567"]
    )


@pytest.mark.parametrize(
    "expression",
    lines(r"""
    str(n), repr(x), str(n > 0), f"{n} {x}", str([x, n]), f"{n:5}{n:<5}{n:05d}{n:x^9}{n:<05}{n > 0:3}"
    f"{x:.2f} {x:8.3f} {x:08.1f} {x:e} {x:.0e} {n:.1f} {x:12}"
    f"{x:,.2f} {n:+,} {x:.3} {x:g} {x:.1%} {n:#x} {x:{n % 5}}"
    "%d %5i %-5d|%05d %.2f %10.3e %s %r" % (n, n, n, n, x, x, x, n), "%08.2f" % x, "%d" % (n > 0)
    "%.5g %+d %x %.3d %05s" % (x, n, n, n, n)
    "%d" % x
    """),
)
def test_printing(expression):
    check(function_of("n, x", f"({expression})"), collected(st.tuples(INTS, FLOATS)))


@pytest.mark.parametrize(
    "layout", ["%Y-%m-%d %H:%M:%S", "%d/%b/%Y:%H:%M:%S.%f", "%a %B %d %y %I:%M %p", "%Y%m%d%H", "%j of %Y"]
)
def test_strptime(layout):
    texts = [moment.strftime(layout) for moment in collected(MOMENTS)]
    texts += [text.replace(*change) for text in texts[:80] for change in ["13", "09", (" 0", " "), ("0", ""), "aA"]]
    check(function_of("s", f"datetime.strptime(s, {layout!r})"), texts, replays=0)


def test_fromisoformat():
    zones = st.none() | st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))
    texts = [moment.replace(tzinfo=zone).isoformat() for moment, zone in collected(st.tuples(MOMENTS, zones))]
    texts += [text[:at] + mark + text[at + 1 :] for text in texts[-9:] for at in range(33) for mark in ("", *"9 Z")]
    check(function_of("s", "datetime.fromisoformat(s)"), texts + [text[:10] for text in texts[:9]], replays=9)


@pytest.mark.parametrize(
    "expression",
    lines(r"""
    d.year, d.month, d.day, d.hour, d.minute, d.second, d.microsecond, d.weekday(), d.isoweekday(), d.toordinal()
    d.date(), str(d), d.date().isoformat(), f"{d:%Y-%m %j %w %A %b %I%p}", d.strftime("%U"), d.timestamp()
    (e := d - START).days, e.seconds, e.microseconds, e, abs(e), d < START, d == START, d.date() - date(2020, 1, 1)
    d + timedelta(hours=n), d.date() - timedelta(seconds=n), d.replace(minute=0, day=n), (d - START) // timedelta(1)
    (d - START).total_seconds() if d.year in (2019, 2020) else 0.0
    tuple(d.isocalendar()), d.isocalendar()[1], d.isocalendar().year, calendar.day_abbr[n], d + timedelta(hours=n / 7)
    (f := time.strptime(s[:13], "%Y-%m-%dT%H")).tm_yday, f.tm_wday, f[1], calendar.timegm(f), time.mktime(f)
    time.strftime("%y %j %H:%M:%S", time.gmtime(n * 1234567.8)), calendar.timegm(d.timetuple())
    datetime(2021, n, 30, n + 13), date(d.year, 2, 29)
    datetime.fromtimestamp(n * 99999), date.fromisoformat(s[:10]), datetime.fromisoformat(s[:19].replace("T", " "))
    (z := datetime.strptime(s[:19] + f"{n * 1030:+05}", "%Y-%m-%dT%H:%M:%S%z")), z.hour, str(z), z + timedelta(n)
    (z := d.replace(tzinfo=UTC)) - datetime.fromtimestamp(n / 7, UTC), z > datetime.fromisoformat(s + "+05:30")
    datetime.fromisoformat(s[:19] + "Z").timestamp() if d.year in (2019, 2020) else datetime.utcfromtimestamp(n)
    """),
)
def test_dates(expression):
    rows = collected(st.tuples(MOMENTS.map(datetime.isoformat), SMALL))
    check(function_of("s, n", f"(d := datetime.fromisoformat(s)) and ({expression})"), rows)


EVENTS = st.fixed_dictionaries(
    {"user": TEXTS, "price": SMALL | FLOATS, "tags": st.lists(WORDS, max_size=3)},
    optional={"geo": st.none() | st.fixed_dictionaries({"city": WORDS, "ok": st.booleans()})},
)


@pytest.mark.parametrize(
    "expression",
    lines(r"""
    d["user"].lower(), d["price"] * 2, len(d["tags"]), [tag for tag in d["tags"] if tag], "geo" in d, len(d)
    d["geo"] and d["geo"]["city"], d.get("user", ""), d.get("absent", 0), d["tags"][:1]
    (d.get("geo") or d).get("ok"), isinstance(d, dict), type(d["price"]) is int, list(d), "geo" in d.keys()
    d, d["tags"], d.get("geo"), str(d), d.get("absent", {}).get("city"), d.get("geo") == {"city": "", "ok": True}
    d["tags"].append("x"), d["tags"], d.pop("user"), d.update(n=1), d.get("geo") and d["geo"].clear(), d
    d["tags"].append("x"), d["tags"], {**d, "n": 1}
    [(key, value) for key, value in d.items() if isinstance(value, str)], json.dumps(d)
    """),
)
def test_json(expression):
    texts = [json.dumps(event, ensure_ascii=index % 2) for index, event in enumerate(collected(EVENTS))]
    texts += ["", "{", texts[0] + "x", '{"user": "a", "user": "b", "price": 1e400, "tags": []}', '{"user": 5}']
    check(function_of("s", f"(d := json.loads(s)) and ({expression})"), texts, replays=2)


def test_json_with_the_same_keys_throughout():
    texts = [json.dumps({"n": n, "in": {"tags": ["a"] * n}}) for n in range(5)]
    check(lambda s: Row(**json.loads(s)), texts, replays=0)
    check(lambda s: ((d := json.loads(s))["in"]["tags"].append("b"), d["in"].update(m=d["n"]), d), texts, replays=0)


def test_json_types_that_the_first_rows_lack_are_replayed():
    texts = ['{"a": 1}'] * 5000 + ['{"a": "x"}', '{"a": [1]}', "[]"]
    check(lambda line: json.loads(line)["a"] * 2, texts, replays=3)


def test_everyday_text_in_any_script_is_not_replayed():
    texts = ["Größe ÉTÉ, İstanbul: ΟΔΟΣ", "Привет, мир 12", "日本語\u3000テキスト", "plain text", ""]
    check(lambda s: (s.lower().split(), re.findall(r"\w+", s.upper()), s[2:5], s.strip().title()), texts, replays=0)


def test_every_character_changes_case_and_matches_as_in_cpython():
    codes = [*range(0xD800), *range(0xE000, 0x20000)]
    texts = ["".join(map(chr, codes[at : at + size])) for size in (1, 37) for at in range(0, len(codes), size)]
    check(
        lambda s: (s.lower(), s.upper(), s.isalpha(), len(s.split()), "".join(re.findall(r"\w+", s))), texts, replays=0
    )


@pytest.mark.parametrize("may_deposit", [True, False])
def test_fields_are_picked_from_anywhere_in_a_line(may_deposit, monkeypatch):
    monkeypatch.setattr(fields, "has_fast_deposit", fields.has_fast_deposit if may_deposit else lambda: False)
    texts = [
        "x" * first + ", y" * count + "z" * last for first in range(70) for count in (2, 9, 33) for last in (0, 29)
    ]
    check(function_of("s", "(f := s.split(','))[2], len(f) > 9 and f[9], len(f) > 31 and f[31]"), texts, replays=0)
    check(function_of("s", "(f := s.split())[2], len(f) > 9 and f[9], len(f) > 31 and f[31]"), texts, replays=0)
