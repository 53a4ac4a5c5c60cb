"""A mismatch in words and as a picture."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any

from autochip_lsp.explain import ANY
from autochip_lsp.explain.trace.window import shortened
from autochip_lsp.report.markup import Markup, button, markup, quoting_code, tag
from autochip_lsp.report.page import View
from autochip_lsp.report.waveform_svg import waves

_SUSPECTS = 4


def waveform_view(explanation: Mapping[str, Any], buttons: bool = False) -> View:
    """Return the view of an `Explanation`, given as JSON."""
    module = explanation["module"]
    actions = [button("Repair with AutoChip", "run", primary=True), button("Open the whole VCD", "vcd")]
    header = tag(
        "header",
        tag("div", tag("p.kicker", "First mismatch"), tag("h1", module)),
        tag("div.actions", actions) if buttons else None,
    )
    return View(f"Waveform: {module}", tag("main", header, failures(explanation, buttons)))


def failures(explanation: Mapping[str, Any], buttons: bool = False) -> Markup:
    """Return the earliest failure in full, and the other outputs' folded."""
    first, *later = explanation["failures"]
    return markup(
        tag("p.lead", quoting_code(first["message"])),
        _failure(first, buttons),
        (
            tag("details", tag("summary", quoting_code(one["message"])), _failure(one, buttons), id=f"failure-{at}")
            for at, one in enumerate(later)
        ),
    )


def _failure(failure: Mapping[str, Any], buttons: bool) -> Markup:
    window = failure["window"]
    legend = "A check sees the values just before its time."
    if any(ANY in row["values"] for row in window["rows"]):
        legend += " Dots mean that nothing is expected there."
    if len({round(after["time"] - before["time"], 9) for before, after in pairwise(window["columns"])}) > 1:
        legend += " Time is not to scale."
    check = failure["check"] and tag("p.legend", "The check that fails: ", _link(failure["check"], buttons))
    return markup(waves(window), tag("p.legend", legend), _suspects(failure["suspects"][:_SUSPECTS], buttons), check)


def _suspects(suspects: Sequence[Mapping[str, Any]], buttons: bool) -> Markup:
    def row(suspect: Mapping[str, Any]) -> Markup:
        share = float(suspect["score"])
        bars = (tag(name, width=64 * part, height=5, rx=2.5) for name, part in (("rect.track", 1), ("rect.bar", share)))
        return tag(
            "tr",
            tag("td", _link(suspect, buttons)),
            tag("td.wide", tag("code", shortened(" ".join(suspect["text"].split()), 90))),
            tag("td.share", tag("svg.meter", bars, width=64, height=5), f"{share:.0%}"),
        )

    head = tag("tr", tag("th", "Suspect"), tag("th", "Statement"), tag("th.number", "Share of suspicion"))
    return tag("table.list", head, map(row, suspects))


def _link(place: Mapping[str, Any], buttons: bool) -> str:
    """Return a link to a line. It shows no folders, since a report gets passed on."""
    where = f"{PureWindowsPath(place['file']).name}:{place['line']}"
    # A generated testbench is in no file.
    if not (buttons and Path(place["file"]).is_file()):
        return where
    return button(where, "reveal", file=place["file"], line=str(place["line"]))
