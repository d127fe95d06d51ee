"""The formats of to_char and to_number, such as `$9,999.00S`, each of whose characters stands for one of the text's."""

from __future__ import annotations

import re

from firesteel.errors import AnalysisException, IllegalArgumentException
from firesteel.sql.types import DecimalType

_PICTURE = re.compile(r"(MI|S)?(\$?)((?:[09]+(?:,[09]+)*)?)(\.?)([09]*)(\$?)(PR|MI|S)?")
_SIGNS = {"S": "[+-]?", "MI": "-?", "PR": ">?", "": ""}


class Picture:
    def __init__(self, format: str) -> None:
        self.format = format
        match = _PICTURE.fullmatch(format.upper().replace("G", ",").replace("D", "."))
        if not match or not match[3] + match[5] or match[6] or (match[1] and match[1] == match[7]):
            raise AnalysisException(
                f"[INVALID_FORMAT] {format!r} is no number format. It may have S or MI, $, digits (0 or 9) with commas "
                "and a point, and then S, MI or PR"
            )
        self.leading, self.dollar, self.whole, self.point, fraction, _, self.trailing = match.groups("")
        self.digits, self.scale = len(self.whole.replace(",", "")), len(fraction)
        self.type = DecimalType(self.digits + self.scale, self.scale)
        opening, point = "<?" * (self.trailing == "PR"), r"\.?" * bool(self.point)
        self._shape = re.compile(
            rf"{opening}{_SIGNS[self.leading]}{re.escape(self.dollar)}([0-9,]*){point}([0-9]*){_SIGNS[self.trailing]}"
        )

    def parse(self, is_try: bool, text: str) -> int | None:
        """The unscaled value."""
        match = self._shape.fullmatch(bare := re.sub(r"\s", "", text))
        whole, fraction = match.groups() if match and ("<" in bare) == (">" in bare) else ("", "")
        if (digits := whole.replace(",", "") + fraction) and self._fits(whole) and len(fraction) <= self.scale:
            sign = -1 if bare.count("-") % 2 or "<" in bare else 1
            return sign * int(digits + "0" * (self.scale - len(fraction)))
        if is_try:
            return None
        raise IllegalArgumentException(f"[INVALID_FORMAT.MISMATCH_INPUT] {text!r} doesn't match {self.format!r}")

    def _fits(self, whole: str) -> bool:
        found, wanted = whole.split(",")[::-1], self.whole.split(",")[::-1]
        sizes = [len(group) for group in found] + [0] * (len(wanted) - len(found))
        return len(found) <= len(wanted) and all(
            size == len(group) if group.startswith("0") else size <= len(group)
            for size, group in zip(sizes, wanted, strict=True)
        )

    def print(self, scale: int, unscaled: int) -> str:
        units, rest = divmod(abs(unscaled), 10**scale)
        whole, fraction = str(units or ""), f"{rest:0{scale}}".rstrip("0")
        if len(whole) > self.digits or len(fraction) > self.scale:
            whole, fraction = "#" * self.digits, "#" * self.scale
        digits, text = (whole or "0" * bool(self.digits and self.point and not self.scale)).rjust(self.digits), ""
        for group in self.whole.split(","):
            part, digits = digits[: len(group)], digits[len(group) :]
            text += ("," if text[-1:].isdigit() else " ") * bool(text)
            text += part.replace(" ", "0") if group.startswith("0") else part
        text += self.point + fraction.ljust(self.scale, "0") if self.scale else " " * len(self.point)
        signs = {"S": "+-", "MI": " -", "PR": ["  ", ">"], "": ["", ""]}
        opening = "<" * (self.trailing == "PR" and unscaled < 0) + signs[self.leading][unscaled < 0] + self.dollar
        if not self.dollar:  # a sign clings to the digits
            opening, text = " " * (len(text) - len(text.lstrip())) + opening, text.lstrip()
        text = (opening + text).replace(" .", "0.")
        return text.rstrip() + signs[self.trailing][unscaled < 0] + text[len(text.rstrip()) :]
