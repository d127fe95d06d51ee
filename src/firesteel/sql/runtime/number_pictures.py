"""The formats of to_char and to_number, such as `$9,999.00S`, each of whose characters stands for one of the text's."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from firesteel._ext import formatting
from firesteel.columns import STR, Column, TextColumn
from firesteel.errors import AnalysisException, IllegalArgumentException
from firesteel.sql.runtime.parsing import parse_decimals
from firesteel.sql.runtime.printing import print_decimals
from firesteel.sql.runtime.text import run, strings
from firesteel.sql.runtime.values import nulled, numbers, of_numbers
from firesteel.sql.types import DecimalType

_PICTURE = re.compile(r"(MI|S)?(\$?)((?:[09]+(?:,[09]+)*)?)(\.?)([09]*)(\$?)(PR|MI|S)?")
# For a positive number, and for a negative one.
_SIGNS = {"S": ("+", "-"), "MI": (" ", "-"), "PR": ("  ", ">"), "": ("", "")}


class Picture:
    def __init__(self, format: str) -> None:
        self.format = format
        match = _PICTURE.fullmatch(format.upper().replace("G", ",").replace("D", "."))
        if not match or not match[3] + match[5] or match[6] or (match[1] and match[1] == match[7]):
            raise AnalysisException(
                f"[INVALID_FORMAT] {format!r} is no number format. It may have S or MI, $, digits (0 or 9) with commas "
                "and a point, and then S, MI or PR"
            )
        leading, dollar, whole, point, fraction, _, trailing = match.groups("")
        self.type = DecimalType(len(whole.replace(",", "") + fraction), len(fraction))
        slots = ",".join([("0" if group.startswith("0") else " ") * len(group) for group in whole.split(",")])
        brackets = "", "<" * (trailing == "PR")
        before = [(bracket + sign + dollar).encode() for bracket, sign in zip(brackets, _SIGNS[leading], strict=True)]
        self._parts = slots.encode(), bool(point), len(fraction), before, list(map(str.encode, _SIGNS[trailing]))

    @property
    def _loops(self) -> Any:
        return formatting.Picture(*self._parts)

    def parse(self, is_try: bool, texts: Column) -> Column:
        buffers, is_misshapen = run(self._loops.parse, texts.length, texts)
        values, failed = parse_decimals(TextColumn(STR, *buffers), self.type)
        if (failed := failed | is_misshapen).any() and not is_try:
            (text,) = texts.take(np.flatnonzero(failed)[:1]).to_list()
            raise IllegalArgumentException(f"[INVALID_FORMAT.MISMATCH_INPUT] {text!r} doesn't match {self.format!r}")
        return nulled(of_numbers(values), failed)

    def print(self, scale: int, unscaled: Column) -> Column:
        return strings(self._loops.print, unscaled.length, print_decimals(numbers(unscaled), scale))
