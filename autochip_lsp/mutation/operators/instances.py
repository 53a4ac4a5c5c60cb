"""The connections and parameters of an instance."""

from collections.abc import Iterator
from itertools import combinations

from autochip_lsp.mutation.mutation import Mutation, becomes, change, listed, quoted, rewrite
from autochip_lsp.mutation.operators.names import MOST_NAMES, by_likeness
from autochip_lsp.mutation.rewrite.statements import indent_of, starts_line
from autochip_lsp.rtl.dataflow import ModuleAnalysis
from autochip_lsp.rtl.name_likeness import likeness, shared_words
from autochip_lsp.text import lines
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.literals import LITERALS
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_NAMED, _ORDERED = "NamedPortConnection", "OrderedPortConnection"


def wrong_connection(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Connect a port that is left open, tied off, or given the wrong signal."""
    signals = _wires(module)
    for instance, ports in _instances(module):
        ends = _ends(instance)
        for port, end in zip(_port_names(ends, ports), ends, strict=True):
            closing, is_plain = end.token("CloseParenthesis"), all(not part.parts for part in end.parts)
            if not module.in_focus(end) or not is_plain or not (closing or end.parts):
                continue
            others = [*_for_port(module, port, signals)[:4], *module.likeliest(signals, end)[:MOST_NAMES]]
            for name in dict.fromkeys([*others, *(() if end.parts else ("1'b1", "1'b0"))]):
                edit = end.parts[0].to(name) if end.parts else (closing or end).before(name)
                yield rewrite(end, edit, cost=-0.4 if name == port else 0.3 - 0.3 * shared_words(port, name))


def missing_connection(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Connect a port that an instance leaves out, or all such ports at once."""
    signals = _wires(module)
    for instance, ports in _instances(module):
        ends = _ends(instance)
        if not ends or len(ends) >= len(ports) or any(end.kind.startswith("Wildcard") for end in ends):
            continue
        if ends[0].kind != _NAMED:
            yield from _missing_in_order(module, instance, ports) if module.in_focus(instance) else ()
            continue
        free = [name for name in signals if name not in instance.mentions()]
        absent = {port: _for_port(module, port, free) for port in ports if all(port != end.name for end in ends)}
        for port, names in absent.items():
            # What the port should drive is unknown where it is read, so the suspects may lie there.
            for rank, name in enumerate(names[:6] if module.in_focus(instance) else filter(module.involves, names[:1])):
                cost = -0.4 if name == port else 0.3 - 0.6 * shared_words(port, name) + 0.2 * bool(rank)
                yield change(f"`.{port}({name})` added", _appended(ends, f".{port}({name})"), cost=cost)
            for value in ("1'b1", "1'b0") if module.in_focus(instance) else ():
                yield change(f"`.{port}({value})` added", _appended(ends, f".{port}({value})"), cost=0.5)
        texts = [f".{port}({name})" for port, names in absent.items() for name in names[:1] if shared_words(port, name)]
        if len(texts) > 1 and module.in_focus(instance):
            yield change(f"{listed(texts)} added", _appended(ends, *texts), cost=-0.3)


def connection_order(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Exchange or rearrange connections so that the signals' names suit their ports better."""
    for instance, ports in _instances(module):
        ends = _ends(instance)
        if not module.in_focus(instance) or not all(end.parts for end in ends if end.kind != _NAMED):
            continue
        wired = [(port, end.parts[0]) for port, end in zip(_port_names(ends, ports), ends, strict=True) if end.parts]
        for (port, one), (other_port, other) in combinations(wired[:60], 2):
            now = _suits(port, one.text) + _suits(other_port, other.text)
            gain = _suits(port, other.text) + _suits(other_port, one.text) - now
            if gain > 0.3 and (module.in_focus(one) or module.in_focus(other) or gain > 2):
                sentence = f"the connections {quoted(one.text)} and {quoted(other.text)} swapped"
                yield change(sentence, one.to(other.text), other.to(one.text), cost=0.3 - 0.15 * min(gain, 4))
        if wired and ends[0].kind == _ORDERED and len(ends) == len(ports):
            texts = _matched(ports, [part.text for _, part in wired])
            moves = [part.to(text) for (_, part), text in zip(wired, texts, strict=True) if part.text != text]
            if len(moves) > 2:
                yield change(f"the connections of `{instance.parts[0].name}` put in the order of its ports", *moves)


def missing_parameter(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Hand the module's own parameter on to an instance that is given none, or a number in its place."""
    header = module.module.parts[0]
    names = [s.name for s in module.signals.values() if s.role == "constant" and _is_parameter(s.declarators, header)]
    for whole in (whole for whole in module.module.find("HierarchyInstantiation") if module.in_focus(whole)):
        if (given := whole.child("ParameterValueAssignment")) is None:
            options = [*names[:4], *([", ".join(names[:2])] if names[1:] else [])]
            for text in options:
                yield change(f"`#({text})` given to `{whole.name}`", whole.tokens[0].after(f" #({text})"))
            continue
        for one in (one for one in given.parts if module.in_focus(one)):
            for value in (part for part in one.parts if part.kind in LITERALS):
                yield from (rewrite(one, value.to(name)) for name in by_likeness(one.name, names)[:3])
        if given.parts and given.parts[0].kind == "NamedParamAssignment":
            for name in [name for name in names if all(name != one.name for one in given.parts)][:4]:
                text = f".{name}({name})"
                yield change(f"`{text}` given to `{whole.name}`", _appended(given.parts, text), cost=0.2)


def undeclared_nets(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Put the most similar signal for each name in a connection that nothing declares, which Verilog takes for a new net."""
    ends = module.module.find(_NAMED, _ORDERED) if module.signals else []
    lone = [p for end in ends for p in end.parts if p.kind == "IdentifierName" and p.name not in module.signals]
    lone = [part for part in lone if len(module.uses(part.name)) == 1]
    meant = [(part, by_likeness(part.name, list(module.signals))[0]) for part in lone]
    meant = [(part, name) for part, name in meant if module.in_focus(part) or module.involves(name)]
    yield from (becomes(part, name) for part, name in meant)
    if len(meant) > 1:
        sentence = f"{listed(part.name for part, _ in meant)} changed to {listed(name for _, name in meant)}"
        yield change(sentence, *(part.to(name) for part, name in meant))


def _instances(module: ModuleAnalysis) -> Iterator[tuple[SyntaxNode, list[str]]]:
    """Yield each instance with its module's ports, where those are known."""
    for instance in module.module.find("HierarchicalInstance"):
        if instance.parent and instance.parent.kind == "HierarchyInstantiation":
            yield instance, module.ports.get(instance.parent.name, [])


def _ends(instance: SyntaxNode) -> list[SyntaxNode]:
    return [end for end in instance.parts if end.kind.endswith("PortConnection")]


def _port_names(ends: list[SyntaxNode], ports: list[str]) -> list[str]:
    return [end.name if end.kind == _NAMED else "".join(ports[at : at + 1]) for at, end in enumerate(ends)]


def _wires(module: ModuleAnalysis) -> list[str]:
    return [s.name for s in module.signals.values() if s.role not in ("constant", "index") and not s.array]


def _is_parameter(declarators: list[SyntaxNode], header: SyntaxNode) -> bool:
    """Return True for one that can be set from outside, or that sizes something."""
    declaration = declarators[0].parent if declarators else None
    ranges = header.parent.find("VariableDimension") if header.parent else []
    return declaration is not None and (
        header.holds(declaration) or any(declarators[0].name in one.text for one in ranges)
    )


def _appended(items: list[SyntaxNode], *texts: str) -> TextEdit:
    """Return the edit that adds to a list, a line for each if its last item has one."""
    last = items[-1]
    gap = lines.newline(last.whole) + indent_of(last) if starts_line(last) else " "
    return last.after("".join(f",{gap}{text}" for text in texts))


def _missing_in_order(module: ModuleAnalysis, instance: SyntaxNode, ports: list[str]) -> Iterator[Mutation]:
    """Insert one connection in a list by position, where the others then suit their ports best."""
    ends = _ends(instance)
    free = [name for name in _wires(module) if name not in instance.mentions()]

    def fit(at: int) -> float:
        return sum(_suits(port, end.text) for port, end in zip(ports[:at] + ports[at + 1 :], ends, strict=False))

    for rank, at in enumerate(sorted(range(len(ends) + 1), key=fit, reverse=True)[:3]):
        for name in _for_port(module, ports[at], free)[:3]:
            edit = ends[at].before(f"{name}, ") if at < len(ends) else _appended(ends, name)
            yield change(f"`{name}` connected to the port `{ports[at]}`", edit, cost=0.2 * rank)


def _matched(ports: list[str], texts: list[str]) -> list[str]:
    """Return the connections in the order of the ports that they are named after. The others keep their order."""
    places: dict[int, int] = {}
    pairs = [(_suits(port, text), -abs(i - j), i, j) for i, port in enumerate(ports) for j, text in enumerate(texts)]
    for score, _, i, j in sorted(pairs, reverse=True):
        if score >= 1 and i not in places and j not in places.values():
            places[i] = j
    rest = (j for j in range(len(texts)) if j not in places.values())
    return [texts[places[i] if i in places else next(rest)] for i in range(len(ports))]


def _suits(port: str, name: str) -> float:
    """Return from 0 to 3 how well a signal's name suits a port: `ex_pc` for `pc_i`."""
    return 2 * shared_words(port, name) + likeness(port.lower(), name.lower())


def _for_port(module: ModuleAnalysis, port: str, names: list[str]) -> list[str]:
    """Return the signals by how well they suit a port. Those that are hardly used come sooner."""
    return sorted(names, key=lambda name: -_suits(port, name) - (len(module.uses(name)) < 2))
