"""What the lines around a place show: the pattern that a copied line should follow, and code that is nearly the same."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import groupby, pairwise, permutations

from autochip_lsp.mutation.mutation import Mutation, becomes, change, quoted, rewrite
from autochip_lsp.mutation.operators.operators import extended
from autochip_lsp.mutation.rewrite.statements import below, edited, indent_of, negated, tight
from autochip_lsp.rtl.dataflow import BLOCK, IF, ModuleAnalysis, MutationPoint, items
from autochip_lsp.rtl.name_likeness import likeness
from autochip_lsp.rtl.signals import BITWISE, COMPARISONS, LOGICAL, NEGATIONS
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.literals import literal_of
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_NUMBER = re.compile(r"\d+")
_COUNT = re.compile(r"\d*'[sS]?[bohBOH]\w+|\d+'|(\d+)")
"""Its group is a decimal number, alone or in a name."""
_TOKEN = re.compile(r"[\w$'`]+|\S")
_CHAINS = (*LOGICAL, *BITWISE[:2])
_LISTS = (BLOCK, "ModuleDeclaration", "CaseStatement", "HierarchicalInstance", "GenerateBlock")
_MOST_TWINS = 16
_NEAREST = 150
_DISTINCTIVE = 7
"""With fewer tokens, lines look alike without being copies."""


def broken_sequence(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Continue the count in copied lines, where a number in a name or an index has stopped or is out of step."""
    for holder in filter(module.in_focus, module.module.find(*_LISTS)):
        for _, group in groupby(holder.parts, key=lambda part: _NUMBER.sub("#", "".join(part.text.split()))):
            run = list(group)
            if not 3 <= len(run) <= 64 or not any(map(module.in_focus, run)) or len(run[0].text) > 300:
                continue
            rows = [[n for n in _COUNT.finditer(module.text, part.start, part.end) if n[1]] for part in run]
            columns = list(zip(*rows, strict=False))
            counts = [[int(number[0]) for number in column] for column in columns]
            leads = any(len(set(values)) > len(run) // 2 + 1 for values in counts) or holder.kind == "CaseStatement"
            fixes = [list(_continuations(module, column)) for column in columns] if leads else []
            together = [edit for options in fixes for edits, is_stuck in options[:1] if not is_stuck for edit in edits]
            stuck = [edit for options in fixes for edits, _ in options[:1] for edit in edits]
            sentence = f"the numbers in the lines from {quoted(run[0].text)} on made to count on"
            yield from (change(sentence, *edits, cost=cost) for edits, cost in ((together, 0.0), (stuck, 0.5)))
            yield from (change(sentence, *edits, cost=0.1 + 0.5 * flat) for one in fixes for edits, flat in one)
            yield from (change(sentence, *edits) for edits in _agreements(module, columns))


def odd_one_out(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Change the one name, number or operator in which a line differs from the like lines around it."""
    for holder in filter(module.in_focus, module.module.find(*_LISTS)):
        for at, line in (
            (at, line) for at, line in enumerate(holder.parts) if module.in_focus(line) and len(line.text) < 300
        ):
            own, beside = _tokens(line), holder.parts[max(at - 3, 0) : at + 4]
            rows = [
                _words(other)
                for other in beside
                if other is not line and other.kind == line.kind and len(other.text) < 300
            ]
            marks = list(map(bool, _shape(_words(line))))
            rows = [row for row in rows if len(own) > 4 and list(map(bool, _shape(row))) == marks]
            columns = [set(column) for column in zip(*rows, strict=True)] if len(rows) > 1 else []
            odd = [
                (token, min(column))
                for token, column in zip(own, columns, strict=False)
                if len(column) == 1 and token[0] not in column
            ]
            for token, text in (
                odd if len(odd) == 1 and not set(odd[0][0][0] + odd[0][1]) & set("()[]{},.:;?~!=") else ()
            ):
                yield rewrite(
                    line, TextEdit(*token.span(), text), cost=0.3 * (len(rows) == 2) + 0.3 * text[0].isdigit()
                )


def _agreements(module: ModuleAnalysis, columns: Sequence[Sequence[re.Match[str]]]) -> Iterator[list[TextEdit]]:
    """Yield the edits that make a column of numbers equal another, which it does in most lines."""
    for own, model in permutations(columns[:6], 2):
        changes = [TextEdit(*a.span(), b[0]) for a, b in zip(own, model, strict=True) if a[0] != b[0]]
        is_counting = len({number[0] for number in model}) == len(model)
        if is_counting and 0 < 3 * len(changes) <= len(own) and all(_is_declared(module, edit) for edit in changes):
            yield changes


def _continuations(module: ModuleAnalysis, column: Sequence[re.Match[str]]) -> Iterator[tuple[list[TextEdit], bool]]:
    """Yield the edits that make a column of numbers step evenly, and whether it had one number throughout."""
    values = [int(number[0]) for number in column]
    steps = Counter(b - a for a, b in pairwise(values) if a != b)
    for step in [step for step, _ in steps.most_common(2)] or [1]:
        first, agreed = Counter(value - step * at for at, value in enumerate(values)).most_common(1)[0]
        wanted = [first + step * at for at in range(len(values))]
        has_stopped = len(set(values[agreed - 1 :])) == 1 or len(set(values)) < len(values)
        if agreed < len(values) and min(wanted) >= 0 and (has_stopped or agreed == len(values) - 1 > 2):
            pairs = [
                (old, str(new).zfill(len(old[0]) if old[0][0] == "0" else 1))
                for old, new in zip(column, wanted, strict=True)
            ]
            changes = [TextEdit(*old.span(), new) for old, new in pairs if int(old[0]) != int(new)]
            if all(_is_declared(module, edit) for edit in changes):
                yield changes, not steps


def _is_declared(module: ModuleAnalysis, edit: TextEdit) -> bool:
    """Return False if an edit makes a name that the module does not have."""
    before = re.search(r"[\w$'.`]*\Z", module.text[max(edit.start - 80, 0) : edit.start])
    after = re.match(r"[\w$]*", module.text[edit.end : edit.end + 80])
    word = f"{before[0] if before else ''}{edit.text}{after[0] if after else ''}"
    return word in module.signals or not re.fullmatch(scanner.NAME, word)


def missing_sibling(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Write the statement that a signal lacks like another signal's: `if (b_we) b <= b_new;` beside that for `a`."""
    running = {name for a in module.assignments if not a.in_reset for name in a.targets}
    in_reset = [name for a in module.assignments if a.in_reset for name in a.targets if name not in running]
    starved = dict.fromkeys([*in_reset, *(signal.name for signal in module.undriven)])
    models = [one for block in module.module.find(BLOCK) for one in items(block)] if starved else []
    models = [one for one in (*models, *module.module.find("ContinuousAssign")) if len(module.written(one)) == 1]
    for name in starved:
        is_wanted, seen = module.involves(name), set[str]()
        for model in sorted(models, key=lambda one: -likeness(module.written(one)[0], name))[:20]:
            text = by_analogy(module, model.text, module.written(model)[0], name)
            if text and text not in seen and name in scanner.words(text) and not module.inside(model)[0].in_reset:
                needs = scanner.words(text) - scanner.words(model.text)
                if len(needs) > 1 and (is_wanted or module.in_focus(model) or any(map(module.involves, needs))):
                    seen.add(text)
                    text = text.replace("\n" + indent_of(model), "\n")
                    yield change(f"{quoted(text)} added", below(model, text), cost=0.2 * (len(seen) > 1))


def by_analogy(module: ModuleAnalysis, text: str, old: str, name: str) -> str | None:
    """Return the text that is to a name what this one is to `old`: `b2_in` for `b2`, from `b1_in` for `b1`."""
    head = len(os.path.commonprefix([old, name]))
    tail = len(os.path.commonprefix([old[head:][::-1], name[head:][::-1]]))
    was, now = old[head : len(old) - tail], name[head : len(name) - tail]
    if not was:
        return None
    numbers = [_NUMBER.findall(one) for one in (old, name)]
    counts = _NUMBER.sub("", old) == _NUMBER.sub("", name) and len(numbers[0]) == len(numbers[1]) == 1
    step = int(numbers[1][0]) - int(numbers[0][0]) if counts else 0

    def stepped(number: re.Match[str]) -> str:
        return str(int(number[0]) + step).zfill(len(number[0]))

    def renamed(word: re.Match[str]) -> str:
        options = [word[0].replace(old, name), _NUMBER.sub(stepped, word[0], count=1)]
        options += [
            word[0][:at] + now + word[0][at + len(was) :] for at in range(len(word[0])) if word[0].startswith(was, at)
        ]
        return next((one for one in options if one != word[0] and one in module.signals), word[0])

    new = re.sub(rf"(?<!')\b{scanner.NAME}", renamed, text)
    if new == text and step:
        new = re.sub(r"(?<=\[)\d+(?=\])", stepped, text)
    return new if new != text and "[-" not in new else None


def similar_expression(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Put for an index, a condition or a value the longer one, elsewhere in the module, that holds nearly all of it."""
    others = sorted((site.root for site in module.unfocused.sites), key=module.distance)[:_NEAREST]
    indices = [part.parts[0] for part in module.module.find("BitSelect") if part.parts[0].parts]
    indices = sorted(indices, key=module.distance)[:_NEAREST]
    for site in module.sites:
        places = [(site.root, others)] if site.root.kind != "ElementSelect" else []
        for part, pool in places + [(select.parts[0], indices) for select in site.root.find("BitSelect")]:
            own, scored = _words(part), {}
            for other in pool if not module.is_constant(part) else ():
                words = _words(other)
                if len(own) < len(words) <= 2 * len(own) + 3 and len(set(own) - set(words)) < len(set(own)) / 3:
                    matcher = SequenceMatcher(None, own, words, autojunk=False)
                    if matcher.ratio() >= 0.6 and _can_read(module, site, other) and _fits(module, part, other):
                        scored[other.text] = matcher.ratio()
            for text in sorted(scored, key=lambda text: -scored[text])[:3]:
                yield becomes(part, text, cost=1 - scored[text])


def companion_term(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add to a condition what one of its terms is joined with elsewhere, as `valid` is with `ready`."""
    companions = defaultdict[str, list[tuple[SyntaxNode, SyntaxNode]]](list)
    chains = [part for part in module.module.find(*_CHAINS) if part.parent and part.parent.kind != part.kind]
    for chain in sorted(chains, key=module.distance)[:_NEAREST]:
        terms = chain.terms((chain.kind,))
        for term in terms if len(terms) <= 8 else ():
            companions[_subject(module, term)].append((chain, term))
    for site in (site for site in module.sites if site.width == 1 or module.width(site.root) == 1):
        for part in dict.fromkeys([site.root.bare, *filter(chains.__contains__, site.root.find(*_CHAINS))]):
            own, votes = part.tokens[0].text if part.kind in _CHAINS else "", Counter[tuple[str, str]]()
            terms = part.terms((part.kind,)) if own else [part]
            present = {_subject(module, term) for term in terms}
            for term, (chain, like) in ((t, pair) for t in terms for pair in companions.get(_subject(module, t), ())):
                mark, is_same = chain.tokens[0].text, _words(term.bare) == _words(like.bare)
                for other in (
                    chain.terms((chain.kind,)) if own[:1] in ("", mark[0]) and not site.root.holds(chain) else ()
                ):
                    if _subject(module, other) not in present and _can_read(module, site, other):
                        votes[own or mark, other.text if len(own or mark) == len(mark) else tight(other)] += 1 + is_same
                        # A falling edge, after the rising one.
                        votes[own or mark, _opposite(module, other)] += not is_same
            yield from (extended(part, mark, text, 0.4 / count) for (mark, text), count in (+votes).most_common(5))


def _subject(module: ModuleAnalysis, test: SyntaxNode) -> str:
    """Return what a test looks at, whichever way: `a` for `!a` and for `a == 1'b1`."""
    test = test.bare
    is_wrapped = test.kind in NEGATIONS or (test.kind in COMPARISONS[:4] and _is_a_level(module, test))
    return _subject(module, test.parts[0]) if is_wrapped else "".join(test.text.split())


def _is_a_level(module: ModuleAnalysis, comparison: SyntaxNode) -> bool:
    return module.width(comparison.parts[0]) == 1 and literal_of(comparison.parts[-1]) is not None


def _opposite(module: ModuleAnalysis, test: SyntaxNode) -> str:
    level = literal_of(test.parts[-1]) if test.kind in COMPARISONS[:4] and _is_a_level(module, test) else None
    return edited(test, [test.parts[-1].to(level.written(int(not level.value)))]) if level else negated(test)


def on_twin_lines(module: ModuleAnalysis, site: MutationPoint, mutation: Mutation) -> Mutation | None:
    """Return a mutation that is also made in the statements that were copied from its own, or None if there are none."""
    if not (twins := _twins(module.unfocused, unit := _unit(site.root))):
        return None
    own = _tokens(unit)
    if len(own) < _DISTINCTIVE:
        twins = [twin for twin in twins if _words(twin) == _words(unit) and len(own) > 2]
    moved = [[_moved(edit, own, _tokens(twin)) for edit in mutation.edits] for twin in twins]
    others = [[edit for edit in edits if edit] for edits in moved if all(edits)]
    if not others:
        return None
    places = len(others) + 1
    return replace(
        mutation,
        sentence=f"{mutation.sentence}, and likewise in {places - 1} more place{'s' * (places > 2)}",
        edits=(*mutation.edits, *(edit for edits in others for edit in edits)),
        cost=mutation.cost + 0.4,
        places=places,
    )


def _unit(root: SyntaxNode) -> SyntaxNode:
    """Return the assignment or the connection of a value, or a condition itself."""
    return root if root.parent is None or root.parent.kind in (IF, "CaseStatement") else root.parent


@lru_cache(maxsize=32)
def _twins(whole: ModuleAnalysis, unit: SyntaxNode) -> list[SyntaxNode]:
    """Return what differs from a unit only in numbers, and in a few names or names that are alike."""
    own, found = _words(unit), []
    for other in _by_shape(whole).get(_shape(own), ()):
        names = [(a, b) for a, b in zip(own, _words(other), strict=True) if a.isidentifier()]
        if other is not unit and 3 * sum(likeness(a, b) < 0.5 for a, b in names) <= len(names):
            found.append(other)
    return found if len(found) < _MOST_TWINS else []


@lru_cache(maxsize=2)
def _by_shape(whole: ModuleAnalysis) -> dict[tuple[str, ...], list[SyntaxNode]]:
    found = defaultdict[tuple[str, ...], list[SyntaxNode]](list)
    for unit in dict.fromkeys(_unit(site.root) for site in whole.sites):
        found[_shape(_words(unit))].append(unit)
    return found


def _shape(words: Sequence[str]) -> tuple[str, ...]:
    return tuple("" if word[-1].isalnum() or word[-1] == "_" else word for word in words)


@lru_cache(maxsize=64)
def _tokens(part: SyntaxNode) -> list[re.Match[str]]:
    return list(_TOKEN.finditer(part.whole, part.start, part.end))


def _words(part: SyntaxNode) -> list[str]:
    return _TOKEN.findall(part.whole, part.start, part.end)


def _moved(edit: TextEdit, own: list[re.Match[str]], twin: list[re.Match[str]]) -> TextEdit | None:
    """Return the same edit of a twin, in the twin's names. None if the twin has something else in its place."""
    starts = {a.start(): b.start() for a, b in zip(own, twin, strict=True)}
    ends = {a.end(): b.end() for a, b in zip(own, twin, strict=True)}
    start, end = starts.get(edit.start, ends.get(edit.start)), ends.get(edit.end, starts.get(edit.end))
    inside = [(a[0], b[0]) for a, b in zip(own, twin, strict=True) if edit.start <= a.start() < edit.end]
    kept = set(_TOKEN.findall(edit.text))
    is_shuffled = edit.text.isidentifier() and any(token[0] == edit.text for token in own)
    differs = len(inside) == 1 and inside[0][0] != inside[0][1] and inside[0][0] not in kept
    if start is None or end is None or (differs and not is_shuffled):
        return None
    names = {a[0]: b[0] for a, b in zip(own, twin, strict=True) if a[0].isidentifier()} | dict(inside)
    return TextEdit(min(start, end), end, _TOKEN.sub(lambda word: names.get(word[0], word[0]), edit.text))


def _can_read(module: ModuleAnalysis, site: MutationPoint, part: SyntaxNode) -> bool:
    usable = {signal.name for signal in module.usable(site)}
    signals = (module.signals[name] for name in part.mentions() if name in module.signals)
    return all(s.name in usable or s.role == "constant" or s.array or s.name in site.root.mentions() for s in signals)


def _fits(module: ModuleAnalysis, part: SyntaxNode, other: SyntaxNode) -> bool:
    return other.kind != "ElementSelect" and (module.width(part) == 1) == (module.width(other) == 1)
