"""HTML in which whatever isn't an element is text."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape


class Markup(str):
    pass


def element(tag: str, *children: object, **attributes: object) -> Markup:
    """An attribute's underscores become hyphens, but for a last one, as in `class_`."""
    shown = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{escape(str(value))}"' for name, value in attributes.items()
    )
    inner = "".join(child if isinstance(child, Markup) else escape(str(child)) for child in children)
    return Markup(f"<{tag}{shown}>{inner}</{tag}>")


def table(headings: Iterable[str], rows: Iterable[Iterable[object]], class_: str = "") -> Markup:
    head = element("tr", *[element("th", heading) for heading in headings])
    return element(
        "table", head, *[element("tr", *[element("td", cell) for cell in row]) for row in rows], class_=class_
    )
