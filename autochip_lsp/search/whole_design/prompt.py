"""What a model is told of a failing design. Nothing here may come from the source of the testbench or the reference."""

import difflib
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.patch import Patch, patched
from autochip_lsp.design.project import Project
from autochip_lsp.explain import Explanation
from autochip_lsp.judge import Verdict
from autochip_lsp.models import Message
from autochip_lsp.search.feedback import plain_feedback, shortened
from autochip_lsp.search.prompts import Turn, fence
from autochip_lsp.search.tree import Candidate
from autochip_lsp.search.whole_design.excerpts import Lines, SourceListing
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.text.lines import without_colour
from autochip_lsp.text.tokens import count_tokens
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import mentioned

_ROLE = """You are a careful digital designer. A design fails its test. Find the mistake, and make the smallest change \
that restores what the designer meant. The testbench is right, and cannot be seen or changed. The list of suspects is a \
tool's guess: the mistake may be in any line, parameter or macro. Write synthesizable code that Icarus Verilog compiles, \
keep every module's ports, and add no delays, system tasks, hierarchical names or special cases for the test's values.

Say in a sentence or two what is wrong. Then give each edit in this form, quoting enough whole lines to be unique:

```
path/of/file.v
<<<<<<< SEARCH
the lines as they are
=======
the lines as they should be
>>>>>>> REPLACE
```

You may instead give a short module whole, from `module` to `endmodule`."""
_LATER_ROUNDS = 1.5
_MARGIN = 0.92
_NEIGHBOURS_SHARE = 0.1
_MAX_SUSPECTS = 8
_MAX_ATTEMPTS = 6
_MAX_OUTPUT = 1400
_MAX_DIFF = 700


class Prompter:
    """Writes each round's prompt, and remembers what earlier ones showed, so that a later one shows more."""

    def __init__(self, project: Project, tokens: int) -> None:
        self._project, self._tokens = project, tokens
        self._rounds: dict[int, Lines] = {}
        self.shown: Lines = {}
        """The lines of the last prompt."""

    def messages(self, base: Patch, turn: Turn, failed: Sequence[Candidate], depth: int) -> tuple[Message, ...]:
        """Return the prompt that asks to improve the design with `base` applied. `failed` are attempts to avoid."""
        project = patched(self._project, base)
        total = self._tokens * _MARGIN * (_LATER_ROUNDS if depth else 1)
        before = [_introduction(project), *self._applied(base), turn.feedback, *self._failed(failed)]
        before = [shortened(part, int(total * 0.6)) for part in before]
        budget = total - count_tokens("".join([_ROLE, *before]))
        listing, seen = SourceListing(project), Lines()
        for earlier in (chosen for round_, chosen in self._rounds.items() if round_ < depth):
            for path, numbers in earlier.items():
                seen.setdefault(path, set()).update(numbers)
        suspects = suspect_places(turn.attempt.verdict, turn.explanation)
        room = int(budget * (1 - _NEIGHBOURS_SHARE)) - 15 * min(len(listing.paths), 40)
        self.shown = self._rounds[depth] = listing.select(suspects, room, seen)
        order = dict.fromkeys([*(place.file for place in suspects), *listing.paths])
        code = [
            f"{layout.shown(path, project.root)}\n{fence(listing.render(path, self.shown[path]))}"
            for path in order
            if self.shown.get(path)
        ]
        code += _neighbours(project, listing.modules_in(self.shown), budget - count_tokens("".join(code)))
        text = "\n\n".join([*before, "The code:", *code, "Give the edits that make the test pass."])
        return Message("system", _ROLE), Message("user", text)

    def _applied(self, base: Patch) -> Iterator[str]:
        if base:
            yield f"These edits have been made already, and helped. Keep or undo them as you see fit:\n{self._diff(base)}"

    def _failed(self, failed: Sequence[Candidate]) -> Iterator[str]:
        told = [f"{self._diff(c.patch)}\n{_result(c.verdict)}" for c in failed if c.usable and c.patch]
        if told:
            yield "These edits to the original were tried, and are not the fix:\n" + "\n".join(told[:_MAX_ATTEMPTS])

    def _diff(self, patch: Patch) -> str:
        shown = []
        for path, text in patch.items():
            old, new = ([line.strip() for line in lines.split(one)] for one in (self._project.texts[path], text))
            changes = [line for line in list(difflib.unified_diff(old, new, n=0))[2:] if not line.startswith("@@")]
            shown += [f"{layout.shown(path, self._project.root)}:", *changes]
        return fence(shortened("\n".join(shown), _MAX_DIFF), "diff")


def failure_account(project: Project, verdict: Verdict, explanation: Explanation | None) -> str:
    """Return what failed: the compiler's errors, or the testbench's output, the failing cycles and the suspects."""
    if verdict.status == "compile-error":
        return f"The design does not compile:\n{_located(project, verdict, 'error')}"
    parts = [f"The design {verdict.summary}." if verdict.status == "mismatch" else plain_feedback(verdict)]
    if output := _around_the_failure(verdict):
        parts.append(f"The testbench prints:\n{fence(output, '')}")
    if explanation:
        parts.append(explanation.feedback())
        ranked = [place for place in suspect_places(verdict, explanation) if place.file in project.editable]
        where = ", ".join(f"{layout.shown(p.file, project.root)}:{p.line}" for p in ranked[:_MAX_SUSPECTS])
        parts += [f"The suspects are at: {where}"] if where else []
    if warnings := _located(project, verdict, "warning"):
        parts.append(f"The compiler warns:\n{warnings}")
    return "\n\n".join(parts)


def suspect_places(verdict: Verdict, explanation: Explanation | None) -> list[Place]:
    """Return where to look, best first: each failure's suspects in turn, and the lines of the verdict's errors."""
    failures = explanation.failures[:4] if explanation else ()
    ranked = [suspect.place for row in zip_longest(*(f.suspects for f in failures)) for suspect in row if suspect]
    errors = [d.place for d in verdict.diagnostics if d.severity == "error" and d.code != "mismatch"]
    return list({(place.file, place.line): place for place in (*ranked, *errors)}.values())


def _introduction(project: Project) -> str:
    """Return the design's hierarchy, and the spec if the listing may not hold it."""
    design, modules = project.design, project.modules
    texts = {name: design.module if name == design.name else project.text_of(name) for name in modules[:60]}
    held = {
        name: [used for used in modules if used in mentioned(text) and used != name] for name, text in texts.items()
    }
    parts = [f"The design under test is `{design.name}`."]
    parts += [f"`{name}` holds {', '.join(f'`{one}`' for one in inner)}." for name, inner in held.items() if inner]
    spec = f"\n\nIts spec or comment:\n{shortened(design.spec, 6000)}" if design.spec else ""
    return shortened(" ".join(parts), 1200) + spec


def _neighbours(project: Project, shown: list[str], budget: float) -> list[str]:
    """Return the ports of the modules that hold a shown one or are held by one, as far as they fit."""
    design = project.design
    uses = {n: mentioned(design.module) if n == design.name else project.units[n].uses for n in project.modules}
    near = [n for n in uses if n not in shown and (uses[n] & set(shown) or any(n in uses[other] for other in shown))]
    headers: list[str] = []
    for name in near:
        face = project.interface_of(name)
        header = " ".join(scanner.without_comments(face.header).split()) if face else ""
        if header and count_tokens("\n".join([*headers, header])) + 40 <= budget:
            headers.append(header)
    return ["The ports of the modules next to these:\n" + fence("\n".join(headers))] if headers else []


def _around_the_failure(verdict: Verdict) -> str:
    """Return the output from a little before the first failure, and its end, where the totals are."""
    said = [line.rstrip()[:240] for line in without_colour(verdict.simulator_output).split("\n") if line.strip()]
    first = next(
        (n for n, line in enumerate(said) if verdict.failures and verdict.failures[0].strip()[:200] in line), None
    )
    start = max(len(said) - 12 if first is None else first - 4, 0)
    kept, rest = said[start : start + 16], said[start + 16 :]
    return shortened("\n".join([*kept, *(["[...]"] if rest[4:] else []), *rest[-4:]]), _MAX_OUTPUT)


def _located(project: Project, verdict: Verdict, severity: str) -> str:
    """Return the diagnostics of one severity, each with the line that it is about, if a model may see that."""
    editable: set[Path] = set(project.editable) - set(project.testbench)
    found = []
    for d in verdict.diagnostics:
        if d.severity == severity and (d.place.file in editable or severity == "error") and d not in project.notes:
            code = lines.line_text(project.texts[d.place.file], d.place.line) if d.place.file in editable else ""
            at = f"{layout.shown(d.place.file, project.root)}:{d.place.line}"
            found.append(f"- {at}: {d.message[:300]}" + (f"\n  at: {code.strip()[:200]}" if code else ""))
    return "\n".join(found[:8])


def _result(verdict: Verdict) -> str:
    errors = [d.message for d in verdict.diagnostics if d.severity == "error"]
    return f"With it, the design {verdict.summary}. {(verdict.failures or errors or [''])[0][:200]}".strip()
