"""HTML and SVG in which every string is text, unless it was built here."""

import html
import re
from collections.abc import Iterable

FITTING_WIDTH = 860
# Control characters and direction overrides could make a diff read differently from what it does.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Markup(str):
    """Already escaped."""


Content = str | Iterable["Content"] | None


def markup(*contents: Content) -> Markup:
    return Markup("".join(_escaped(content) for content in contents))


def _escaped(content: Content) -> str:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return html.escape(_UNSEEN.sub("\ufffd", content))
    return markup(*content or ())


def tag(name: str, *contents: Content, **attributes: str | float | None) -> Markup:
    """Return an element. `name` may end in classes, as in `p.note.small`; in an attribute, `_` stands for `-`."""
    element, *classes = name.split(".")
    given = {"class": " ".join(filter(None, classes)) or None, **attributes}
    written = "".join(
        f' {key.replace("_", "-")}="{_escaped(value) if isinstance(value, str) else f"{value:g}"}"'
        for key, value in given.items()
        if value is not None
    )
    return Markup(f"<{element}{written}>{markup(*contents)}</{element}>")


def quoting_code(sentence: str) -> Markup:
    """Return one of our sentences as markup, with what is between backticks as code."""
    return markup(tag("code", part) if at % 2 else part for at, part in enumerate(re.split("`([^`]+)`", sentence)))


def button(label: str, action: str, primary: bool = False, **data: str) -> Markup:
    """Return a button for an editor, which acts on `data-action`."""
    named = {f"data_{key}": value for key, value in data.items()}
    return tag("button.primary" if primary else "button", label, data_action=action, **named)


def figure(width: float, height: float, label: str, *shapes: Content) -> Markup:
    """Return a picture in its frame. A small one shrinks to fit, and a large one scrolls."""
    size = f"0 0 {width:g} {height:g}"
    picture = tag(
        "svg.fit" if width <= FITTING_WIDTH else "svg",
        *shapes,
        width=width,
        height=height,
        viewBox=size,
        aria_label=label,
    )
    return tag("div.figure", picture)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
