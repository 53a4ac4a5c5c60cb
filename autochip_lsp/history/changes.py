"""The changes between two versions of a file, statement by statement, each with the edits that take it back.

Comments, layout and consistent renames are no changes, so an undo leaves them as the user has them now.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path

from autochip_lsp.design.patch import Patch
from autochip_lsp.text import edits, lines
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import is_keyword

Token = re.Match[str]
_CLOSERS = frozenset((";", "begin", "end", "endcase", "endmodule", "endfunction", "endtask", "endgenerate", "generate"))
_REST_OF_LINE = re.compile(r"[ \t]*(?://[^\r\n]*)?(?=[\r\n]|\Z)")
_ALIKE = 0.5
_MOST_PAIRS = 40_000


@dataclass(frozen=True)
class Change:
    path: Path
    start: int
    end: int
    """Where it stands in the present file. For a statement that was removed, the one before the gap."""
    old: str
    new: str
    """The statement then and now, on one line. One of them is empty where it was added or removed."""
    undo: tuple[TextEdit, ...]
    moved: bool = False
    """The statement was also moved. The move is a removal and an addition of its own."""

    def pieces(self) -> list["Change"]:
        """Return each of its edits as a change by itself."""
        return [replace(self, undo=(edit,)) for edit in self.undo]


@dataclass(frozen=True)
class _Statement:
    tokens: list[Token]
    words: tuple[str, ...]

    @property
    def start(self) -> int:
        return self.tokens[0].start()

    @property
    def end(self) -> int:
        return self.tokens[-1].end()

    @property
    def text(self) -> str:
        return " ".join(self.tokens[0].string[self.start : self.end].split())


def undone(texts: Mapping[Path, str], changes: Iterable[Change]) -> Patch:
    """Return the patch that takes these changes back."""
    by_file: dict[Path, list[TextEdit]] = {}
    for change in changes:
        by_file.setdefault(change.path, []).extend(change.undo)
    return {path: edits.apply(texts[path], undo) for path, undo in by_file.items()}


def changes_between(path: Path, old: str, new: str) -> list[Change]:
    """Return the changes in the order of the file. Undoing all that are not `moved` gives the old code."""
    old = lines.with_newline(old, lines.newline(new))
    before, after = _statements(old), _statements(new)
    found, removed, added = [], [], []
    for was, now, previous in _aligned(before, after):
        if was and now:
            found.append(_modified(path, was, now, old))
        elif now:
            added.append(now)
            found.append(Change(path, now.start, now.end, "", now.text, (_removal(new, now),)))
        elif was:
            removed.append(was)
            start, end = (previous.tokens[-1].start(), previous.end) if previous else (0, 0)
            found.append(Change(path, start, end, was.text, "", (_insertion(old, was, new, end),)))
    if len(removed) * len(added) <= _MOST_PAIRS:
        gone, come = {one.words for one in removed}, {one.words for one in added}
        lost = [one for one in removed if one.words not in come]
        for now in (one for one in added if one.words not in gone):
            if (was := max(lost, key=lambda one: _likeness(one, now), default=None)) and _likeness(was, now) > 0.7:
                found.append(replace(_modified(path, was, now, old), moved=True))
    return found


def joined(text: str, changes: Sequence[Change]) -> list[Change]:
    """Return one file's changes as a reader counts them: neighbouring statements are one, and so is a block's `end`."""
    found: list[Change] = []
    for change in sorted(changes, key=lambda change: change.undo[0].start):
        is_closing = (change.old + change.new) in ("end", "endcase")
        last = found[-1] if found else None
        ends = max(last.end, *(edit.end for edit in last.undo)) if last else 0
        touches = not scanner.without_comments(text[ends : change.undo[0].start]).strip()
        is_whole = last is not None and not (last.old and last.new and change.old and change.new)
        if last and (is_closing or (touches and is_whole)):
            gap = " " if touches else " ... "
            old, new = (gap.join(filter(None, pair)) for pair in ((last.old, change.old), (last.new, change.new)))
            found[-1] = replace(last, end=max(last.end, change.end), old=old, new=new, undo=(*last.undo, *change.undo))
        else:
            found.append(change)
    return found


def adjacent_changes(texts: Mapping[Path, str], changes: Iterable[Change]) -> list[list[Change]]:
    """Return the runs of two or more changes on neighbouring lines, given the changes in the order of their files."""
    found: list[list[Change]] = []
    for change in changes:
        last = found[-1][-1] if found else None
        if last and last.path == change.path and texts[change.path].count("\n", last.end, change.start) <= 2:
            found[-1].append(change)
        else:
            found.append([change])
    return [hunk for hunk in found if len(hunk) > 1]


def repeats(texts: Mapping[Path, str], guilty: Sequence[Change], others: Sequence[Change]) -> list[Change]:
    """Return the other changes that make the same edit as a guilty one, and the other half of a move."""

    def slip(change: Change) -> object:
        text = texts[change.path]
        return change.path, [(text[edit.start : edit.end].split(), edit.text.split()) for edit in change.undo]

    slips = [slip(one) for one in guilty if one.old and one.new]
    moves = [(one.path, one.new, one.old) for one in guilty if "=" in one.old + one.new and not (one.old and one.new)]
    rest = [one for one in others if one not in guilty and not one.moved]
    return [
        one for one in rest if (one.old and one.new and slip(one) in slips) or (one.path, one.old, one.new) in moves
    ]


def with_renames(old: str, new: str) -> str:
    """Return the old text with each name that has given way to a new one renamed likewise, module by module."""
    now = {span.name: new[span.start : span.end] for span in scanner.modules(new)}
    spans = [span for span in scanner.modules(old) if span.name in now]
    renamed = (TextEdit(s.start, s.end, _renamed(old[s.start : s.end], now[s.name])) for s in spans)
    return edits.apply(old, renamed)


def _renamed(old: str, new: str) -> str:
    if old == new:
        return old
    before, after = _statements(old), _statements(new)
    had, has = _own_names(before), _own_names(after)
    gone, fresh = had - has, has - had
    if not gone or not fresh:
        return old

    def masked(statements: list[_Statement]) -> list[_Statement]:
        return [replace(s, words=tuple("_" if w in gone or w in fresh else w for w in s.words)) for s in statements]

    votes: Counter[tuple[str, str]] = Counter()
    for was, now, _ in _aligned(masked(before), masked(after), with_equal=True):
        olds = dict.fromkeys(token[0] for token in (was.tokens if was else ()) if token[0] in gone)
        news = dict.fromkeys(token[0] for token in (now.tokens if now else ()) if token[0] in fresh)
        votes.update(zip(olds, news, strict=True) if len(olds) == len(news) else ())
    names: dict[str, str] = {}
    # A declaration and a use: with less, it is one name in the place of another.
    for (one, other), count in votes.most_common():
        if count > 1 and one not in names and other not in names.values():
            names[one] = other
    uses = (token for statement in before for token in _not_after_a_dot(statement) if token[0] in names)
    return edits.apply(old, [TextEdit(*token.span(), names[token[0]]) for token in uses])


def _own_names(statements: list[_Statement]) -> set[str]:
    words = {token[0] for statement in statements for token in _not_after_a_dot(statement)}
    return {word for word in words if word.isidentifier() and not is_keyword(word)}


def _not_after_a_dot(statement: _Statement) -> Iterator[Token]:
    """Yield its tokens, but for the names of other modules' ports."""
    return (token for n, token in enumerate(statement.tokens) if not n or statement.tokens[n - 1][0] != ".")


def _statements(text: str) -> list[_Statement]:
    """Cut the text after each `;`, `begin`, `end` and directive. It need not parse."""
    found, tokens, directive_end = [], list[Token](), -1
    definitions = dict(scanner.definitions(text))
    for token in scanner.tokens(text):
        if tokens and (token.start() in definitions or 0 <= directive_end <= token.start()):
            found.append(tokens)
            tokens, directive_end = [], -1
        directive_end = definitions.get(token.start(), directive_end)
        tokens.append(token)
        if token[0] in _CLOSERS and directive_end < 0:
            found.append(tokens)
            tokens = []
    return [_Statement(some, tuple(token[0] for token in some)) for some in [*found, tokens] if some]


def _aligned(
    before: list[_Statement], after: list[_Statement], with_equal: bool = False
) -> Iterator[tuple[_Statement | None, _Statement | None, _Statement | None]]:
    """Yield each statement as it was and as it is, and the last present statement before it."""
    matcher = SequenceMatcher(None, [s.words for s in before], [s.words for s in after], autojunk=len(after) > 3000)
    previous = None
    for tag, i, i_end, j, j_end in matcher.get_opcodes():
        olds, news = before[i:i_end], after[j:j_end]
        for was, now in zip(olds, news, strict=True) if tag == "equal" else _paired(olds, news):
            if with_equal or not (was and now and was.words == now.words):
                yield was, now, previous
            previous = now or previous


def _paired(
    olds: Sequence[_Statement], news: Sequence[_Statement]
) -> list[tuple[_Statement | None, _Statement | None]]:
    """Pair the two that are most alike, and then those on either side of them."""
    if len(olds) == len(news) == 1 or (len(olds) == len(news) and len(olds) ** 2 > _MOST_PAIRS / 100):
        return list(zip(olds, news, strict=True))
    if 0 < len(olds) * len(news) <= _MOST_PAIRS / 10:
        best, i, j = max((_likeness(a, b), -i, -j) for i, a in enumerate(olds) for j, b in enumerate(news))
        if best >= _ALIKE:
            i, j = -i, -j
            return [*_paired(olds[:i], news[:j]), (olds[i], news[j]), *_paired(olds[i + 1 :], news[j + 1 :])]
    if [was.words[0] for was in olds] == [now.words[0] for now in news]:  # new values for the same targets
        return list(zip(olds, news, strict=True))
    return [*((was, None) for was in olds), *((None, now) for now in news)]


def _likeness(one: _Statement, other: _Statement) -> float:
    matcher = SequenceMatcher(None, one.words[:200], other.words[:200], autojunk=False)
    return matcher.ratio() if matcher.quick_ratio() >= _ALIKE else 0.0


def _modified(path: Path, was: _Statement, now: _Statement, old: str) -> Change:
    undo, spans = [], []
    matcher = SequenceMatcher(None, was.words, now.words, autojunk=len(now.words) > 2000)
    for tag, i, i_end, j, j_end in matcher.get_opcodes():
        if tag == "replace":
            span, text = _span(now, j, j_end), old[slice(*_span(was, i, i_end))]
        elif tag != "equal":
            # The blanks around what was added or removed are put back as they were.
            span, text = _gap(now, j, j_end), old[slice(*_gap(was, i, i_end))]
        else:
            continue
        undo.append(TextEdit(*span, text))
        spans.append(_span(now, j, j_end) if j < j_end else _span(now, max(j - 1, 0), max(j, 1)))
    return Change(path, spans[0][0], spans[-1][1], was.text, now.text, tuple(undo))


def _span(statement: _Statement, first: int, last: int) -> tuple[int, int]:
    return statement.tokens[first].start(), statement.tokens[last - 1].end()


def _gap(statement: _Statement, first: int, last: int) -> tuple[int, int]:
    """Return the range between the tokens on either side of these."""
    tokens = statement.tokens
    return tokens[first - 1].end() if first else statement.start, tokens[last].start() if tokens[
        last:
    ] else statement.end


def _line_start(text: str, offset: int) -> int:
    return lines.line_span(text, lines.position(text, offset)[0])[0]


def _removal(text: str, statement: _Statement) -> TextEdit:
    start, rest = _line_start(text, statement.start), _REST_OF_LINE.match(text, statement.end)
    if rest and not text[start : statement.start].strip():
        return TextEdit(start, min(rest.end() + (2 if text.startswith("\r\n", rest.end()) else 1), len(text)), "")
    return TextEdit(statement.start, statement.end, "")


def _insertion(old: str, statement: _Statement, new: str, after: int) -> TextEdit:
    """Return the edit that puts an old statement back after an offset, on a line of its own if it had one."""
    start, rest = _line_start(old, statement.start), _REST_OF_LINE.match(old, statement.end)
    indent, ending = old[start : statement.start], lines.newline(new)
    here = _REST_OF_LINE.match(new, after)
    if not after:
        return TextEdit(0, 0, old[statement.start : statement.end] + ending)
    if here is None:
        return TextEdit(after, after, f" {old[statement.start : statement.end]} ")
    text = old[statement.start : rest.end() if rest else statement.end]
    return TextEdit(here.end(), here.end(), ending + indent[: len(indent) - len(indent.lstrip())] + text)
