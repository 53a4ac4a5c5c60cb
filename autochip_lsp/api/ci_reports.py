"""Results as JUnit XML and as SARIF 2.1.0, for CI systems."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from autochip_lsp import __version__
from autochip_lsp.api.result_text import check_text, relative_to
from autochip_lsp.results.folder import FolderEntry, FolderResult
from autochip_lsp.results.verdict import DiagnosticInfo, PlaceInfo, RelatedInfo, exit_status

_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LEVELS = {"error": "error", "warning": "warning", "information": "note", "hint": "note"}
_ROOT = "SRCROOT"


def junit(result: FolderResult, base: Path) -> bytes:
    """Return the JUnit XML. A failing design is a `failure`; a test that could not be judged is an `error`."""
    name = relative_to(base)
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name="autochip")
    for entry in result.results:
        group, seconds = _visible(name(entry.test.file)), f"{entry.seconds:.3f}"
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=_visible(entry.test.name), time=seconds)
        if not entry.passed:
            kind = "failure" if exit_status(entry.status) == 1 else "error"
            fault = ElementTree.SubElement(case, kind, message=_visible(entry.summary), type=entry.status)
            fault.text = _visible(check_text(entry, name))
        if output := entry.testbench_change.message if entry.testbench_change else entry.output:
            ElementTree.SubElement(case, "system-out").text = _visible(output)
    if not result.results:
        case = ElementTree.SubElement(suite, "testcase", classname="autochip", name="finding tests", time="0")
        ElementTree.SubElement(case, "error", message=_visible(result.summary), type=result.status)
    counts = {"tests": "testcase", "failures": "testcase/failure", "errors": "testcase/error"}
    totals = {key: str(len(suite.findall(path))) for key, path in counts.items()}
    totals["time"] = f"{sum(entry.seconds for entry in result.results):.3f}"
    suites.attrib |= totals
    suite.attrib |= totals | {"skipped": "0"}
    ElementTree.indent(suites)
    text: bytes = ElementTree.tostring(suites, "utf-8", xml_declaration=True)
    return text + b"\n"


def sarif(result: FolderResult, base: Path) -> bytes:
    """Return the SARIF log: each diagnostic once, however many tests reach its line."""
    found: dict[str, dict[str, Any]] = {}
    for entry in result.results:
        for diagnostic in _diagnostics(entry):
            one = _sarif_result(diagnostic, base)
            tests = found.setdefault(json.dumps(one), one | {"properties": {"tests": []}})["properties"]["tests"]
            tests.append(entry.test.name)
    rules = [{"id": code} for code in sorted({one["ruleId"] for one in found.values()})]
    notices = [] if result.results else [{"level": "error", "message": _message(result.summary)}]
    run = {
        "tool": {"driver": {"name": "AutoChip", "version": __version__, "rules": rules}},
        "originalUriBaseIds": {_ROOT: {"uri": base.as_uri().rstrip("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": bool(result.results), "toolExecutionNotifications": notices}],
        "results": list(found.values()),
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=1).encode() + b"\n"


def _diagnostics(entry: FolderEntry) -> Sequence[DiagnosticInfo]:
    """Return the entry's diagnostics, with one on the test itself where they would hide a failure or a changed test."""
    if entry.passed and entry.testbench_change:
        severity, code = "warning", "testbench-changed"
    elif not entry.passed and all(diagnostic.severity != "error" for diagnostic in entry.diagnostics):
        severity, code = "error", entry.status
    else:
        return entry.diagnostics
    place = {"column": 1, "end_line": entry.test.line, "end_column": 1}
    own = DiagnosticInfo.of(entry.test, place, severity=severity, code=code, message=entry.summary, related=[])
    return [own, *entry.diagnostics]


def _sarif_result(diagnostic: DiagnosticInfo, base: Path) -> dict[str, Any]:
    related = [
        {"id": number, "message": _message(other.message), **_location(other, base)}
        for number, other in enumerate(diagnostic.related, 1)
    ]
    return {
        "ruleId": diagnostic.code,
        "level": _LEVELS[diagnostic.severity],
        "message": _message(diagnostic.message),
        "locations": [_location(diagnostic, base)],
        "relatedLocations": related,
    }


def _location(place: PlaceInfo | RelatedInfo, base: Path) -> dict[str, Any]:
    path = Path(place.file)
    artifact = {"uri": path.as_uri()}
    if path.is_relative_to(base):
        artifact = {"uri": quote(path.relative_to(base).as_posix(), errors="surrogateescape"), "uriBaseId": _ROOT}
    region = {"startLine": place.line, "startColumn": place.column}
    if isinstance(place, PlaceInfo) and (place.end_line, place.end_column) > (place.line, place.column):
        region |= {"endLine": place.end_line, "endColumn": place.end_column}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _message(text: str) -> dict[str, str]:
    """Return a SARIF message that stays text. There `[a](b)` would be a link, and `{0}` a placeholder."""
    text = re.sub(r"\[([^][]*)\](?=\()", r"\\[\1\\]", _visible(text))
    return {"text": re.sub(r"\{\d+\}", r"{\g<0>}", text)}


def _visible(text: str) -> str:
    """Return the text with each character that XML forbids, or that drives a terminal, spelt as an escape."""
    return _NOT_TEXT.sub(lambda found: ascii(found.group())[1:-1], text)
