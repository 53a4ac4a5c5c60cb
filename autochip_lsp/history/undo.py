"""An undo as a person would make it: it keeps what was only rewritten, and gives lines their indentation back."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from autochip_lsp.design.patch import Patch
from autochip_lsp.history.changes import Change, undone
from autochip_lsp.text import edits, lines
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.syntax_tree import SyntaxNode, tree_of

_COMMUTING = frozenset(("&", "|", "^", "~^", "^~", "&&", "||", "+", "*", "==", "!=", "===", "!=="))
_NOT = "UnaryLogicalNotExpression"
_TESTS = ("ConditionalStatement", "ConditionalExpression")
_LONGEST = 4000
"""In characters. A longer expression is undone as it stands."""


def careful_undo(texts: Patch, passing: Patch, changes: Sequence[Change]) -> Patch:
    """Return the patch that takes these changes back. `passing` has the files of the version that they were made to."""
    patch = {}
    for path, plain in undone(texts, changes).items():
        text = _with_rewrites(plain, texts[path])
        patch[path] = _reindented(text, passing.get(path, text), _changed_lines(texts[path], text))
    return patch


def _with_rewrites(old: str, new: str) -> str:
    """Return the old text with the new one's parentheses and order of operands, where they change no meaning."""
    try:
        merged = edits.apply(old, list(_rewrites(tree_of(old), tree_of(new))))
        return merged if merged == old or _are_equal(tree_of(merged), tree_of(old)) else old
    except (RecursionError, ValueError):
        return old


def _rewrites(old: SyntaxNode, new: SyntaxNode) -> Iterator[TextEdit]:
    if old.text == new.text:
        return
    if _is_value(old) and _is_value(new):
        if max(len(old.text), len(new.text)) < _LONGEST and (text := _merged(old, new)) != old.text:
            yield old.to(text)
    elif old.kind == new.kind:
        matcher = SequenceMatcher(None, [part.text for part in old.parts], [part.text for part in new.parts], False)
        for _, i, i_end, j, j_end in matcher.get_opcodes():
            if i_end - i == j_end - j:
                for pair in zip(old.parts[i:i_end], new.parts[j:j_end], strict=True):
                    yield from _rewrites(*pair)


def _merged(old: SyntaxNode, new: SyntaxNode) -> str:
    """Return an expression that means what the old one does, and is written as far as possible like the new one."""
    if _meaning(old) == _meaning(new):
        return new.text
    core, fresh = _core(old), _core(new)
    if fresh.number - new.number > core.number - old.number:  # it has more wrapped around it
        return _spliced(new, [fresh.to(_merged(old, fresh))])
    if core is not old:
        return _spliced(old, [core.to(_merged(core, fresh))])
    if not old.parts or (len(old.parts), len(old.tokens)) != (len(new.parts), len(new.tokens)):
        return old.text
    if old.kind != new.kind and set(map(_meaning, old.parts)).isdisjoint(map(_meaning, new.parts)):
        return old.text
    orders = [old.parts, old.parts[::-1]] if _commutes(old) else [old.parts]
    parts = max(orders, key=lambda order: sum(_likeness(a, b) for a, b in zip(order, new.parts, strict=True)))
    moved = {_meaning(part): part for part in new.parts}
    pairs = ((a, moved.get(_meaning(a), b)) for a, b in zip(parts, new.parts, strict=True))
    changes = [place.to(_merged(*pair)) for place, pair in zip(old.parts, pairs, strict=True)]
    return _spliced(old, changes)


def _core(part: SyntaxNode) -> SyntaxNode:
    """Return an expression without its parentheses, and a condition also without a double negation."""
    is_test = part.parent is not None and part.parent.kind in _TESTS and part.parent.parts[0] is part
    part = part.bare
    while is_test and part.kind == _NOT and part.parts[-1].bare.kind == _NOT:
        part = part.parts[-1].bare.parts[-1].bare
    return part


@lru_cache(maxsize=512)
def _meaning(part: SyntaxNode) -> str:
    """Return a text that is equal for expressions that differ only in parentheses and the order of operands."""
    part = _core(part)
    inner = [_meaning(one) for one in part.parts]
    own = " ".join(token.text for token in part.tokens) if part.tokens or part.parts else part.text
    return f"{own}({','.join(sorted(inner) if _commutes(part) else inner)})"


def _are_equal(one: SyntaxNode, other: SyntaxNode) -> bool:
    if one.text == other.text or _is_value(one):
        return one.text == other.text or _meaning(one) == _meaning(other)
    is_alike = one.kind == other.kind and len(one.parts) == len(other.parts)
    return is_alike and all(_are_equal(*pair) for pair in zip(one.parts, other.parts, strict=True))


def _commutes(part: SyntaxNode) -> bool:
    return len(part.parts) == 2 and len(part.tokens) == 1 and part.tokens[0].text in _COMMUTING


def _is_value(part: SyntaxNode) -> bool:
    return part.kind.endswith(("Expression", "Name", "Macro")) and "Assignment" not in part.kind


def _likeness(one: SyntaxNode, other: SyntaxNode) -> float:
    ours, theirs = ([token[0] for token in scanner.tokens(_core(part).text)] for part in (one, other))
    return SequenceMatcher(None, ours, theirs, autojunk=False).ratio()


def _spliced(part: SyntaxNode, changes: list[TextEdit]) -> str:
    return edits.apply(part.text, [TextEdit(e.start - part.start, e.end - part.start, e.text) for e in changes])


def _changed_lines(before: str, after: str) -> set[int]:
    """Return, counted from 0, the lines of a text that an undo has written, and those that follow what it took out."""
    matcher = SequenceMatcher(None, before.splitlines(), after.splitlines())
    return {n for tag, _, _, j, end in matcher.get_opcodes() if tag != "equal" for n in range(j, max(end, j + 1))}


def _reindented(text: str, passing: str, changed: set[int]) -> str:
    """Return the text with the old indentation for the lines that a guard, now gone or back again, had moved."""
    own, old = text.splitlines(keepends=True), lines.with_newline(passing).splitlines()
    matcher = SequenceMatcher(None, [line.strip() for line in own], [line.strip() for line in old])
    was = {i + n: lines.indent(old[j + n]) for i, j, size in matcher.get_matching_blocks() for n in range(size)}
    follows, in_step = False, True
    for n, line in ((n, line) for n, line in enumerate(own) if line.strip()):
        differs = was.get(n, lines.indent(line)) != lines.indent(line)
        # Where the line before the change has moved too, the whole file was laid out anew.
        follows = (n in changed and (in_step or follows)) or (follows and (differs or n not in was))
        if follows and differs:
            own[n] = was[n] + line[len(lines.indent(line)) :]
        in_step = not differs
    return "".join(own)
