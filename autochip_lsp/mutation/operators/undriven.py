"""Continuous assignments for the nets that nothing drives."""

from collections.abc import Iterator

from autochip_lsp.mutation.mutation import Mutation, change, listed, quoted
from autochip_lsp.mutation.rewrite.statements import above, below
from autochip_lsp.rtl.dataflow import ModuleAnalysis
from autochip_lsp.rtl.name_likeness import likeness, shared_words
from autochip_lsp.rtl.signals import DeclaredSignal
from autochip_lsp.text.edits import TextEdit

_MOST_NETS = 12
_SOURCES = 3


def undriven_nets(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Drive each net from a signal of its width that has its name or goes nowhere, and all of them at once by their names."""
    nets = [s for s in module.undriven if (not s.variable or s.is_logic) and not s.array and module.is_read(s.name)]
    others = [s for s in module.signals.values() if s.role in ("internal", "input") and not s.array and s not in nets]
    pairs = [(net, one) for net in nets[:_MOST_NETS] for one in others if net.width == one.width]
    pairs = [(net, one) for net, one in pairs if shared_words(net.name, one.name) == 1 or _goes_nowhere(module, one)]
    pairs.sort(key=lambda pair: -_kinship(*pair))
    for net in nets:
        for source in [source for one, source in pairs if one is net][:_SOURCES]:
            text = _assignment(net, source)
            yield change(
                f"{quoted(text)} added", assigned_in(module, net, text), cost=0.3 - 0.4 * _kinship(net, source)
            )
    matched: dict[str, DeclaredSignal] = {}
    for net, source in pairs:
        if net.name not in matched and source not in matched.values():
            matched[net.name] = source
    if len(matched) > 1:
        texts = [_assignment(net, matched[net.name]) for net in nets if net.name in matched]
        sentence = f"{listed(text.removesuffix(';') for text in texts)} added"
        yield change(sentence, assigned_in(module, nets[0], "\n".join(texts)), cost=-0.2)


def assigned_in(module: ModuleAnalysis, net: DeclaredSignal, text: str) -> TextEdit:
    """Return the edit that adds a net's `assign` after that of the signal declared before it, or else at the end."""
    last = max(
        (
            one.end
            for word in text.replace(";", " ").split()
            if word in module.signals
            for one in module.signals[word].declarators
        ),
        default=0,
    )
    others = [
        a for a in module.assignments if a.statement.kind == "ContinuousAssign" and a.statement.parent is module.module
    ]
    earlier = [(_declared_at(module, a.left.name), a.statement) for a in others if a.statement.start > last]
    earlier = [pair for pair in earlier if pair[0] < _declared_at(module, net.name)]
    if not earlier:
        return above(module.module.tokens[-1], text)
    return below(max(earlier, key=lambda pair: (pair[0], pair[1].start))[1], text)


def _declared_at(module: ModuleAnalysis, name: str) -> int:
    signal = module.signals.get(name)
    return signal.declarators[0].start if signal and signal.declarators else 0


def _goes_nowhere(module: ModuleAnalysis, signal: DeclaredSignal) -> bool:
    """Return True for a signal that nothing reads, or that only one port names."""
    uses = module.uses(signal.name)
    is_only_wired = signal.role == "internal" and len(uses) == 1 and uses[0].above("HierarchicalInstance") is not None
    return is_only_wired or not module.is_read(signal.name)


def _kinship(net: DeclaredSignal, source: DeclaredSignal) -> float:
    is_next = source.name.lower().endswith(("_new", "_next", "_nxt", "_d"))
    return shared_words(net.name, source.name) + 0.3 * likeness(net.name, source.name) - 0.2 * is_next


def _assignment(net: DeclaredSignal, source: DeclaredSignal) -> str:
    return f"assign {net.name} = {source.name};"
