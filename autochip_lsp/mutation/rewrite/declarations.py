"""Changing how one name is declared, when others may share its declaration."""

from autochip_lsp.mutation.rewrite.statements import below, removal_from_list
from autochip_lsp.rtl.signals import DeclaredSignal
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.syntax_tree import SyntaxNode


def range_of(signal: DeclaredSignal) -> str:
    """Return a signal's range as written, with its sign and a space after it."""
    written = signal.type
    if written is None:
        return ""
    words = [token.text for token in written.tokens if token.text == "signed"] + [part.text for part in written.parts]
    return "".join(f"{word} " for word in words) if written.kind != "NamedType" else ""


def as_kind(signals: list[DeclaredSignal], keyword: str) -> list[TextEdit]:
    """Declare these as `reg` or as `wire`."""
    chosen = {signal.declarators[-1]: signal for signal in signals if signal.declarators}
    found: list[TextEdit] = []
    for declarator, signal in chosen.items():
        declaration = declarator.parent
        if declaration is None:
            continue
        if declaration.kind == "ImplicitAnsiPort":
            found += _port_as(declaration, signal, keyword, set(chosen))
            continue
        siblings = [part for part in declaration.parts if part.kind == "Declarator"]
        head = _head(signal, keyword, signal.role if declaration.kind == "PortDeclaration" else "")
        if all(sibling in chosen for sibling in siblings):
            found += [_rehead(declaration, siblings[0], head)] if declarator is siblings[0] else []
        else:
            found += [removal_from_list(declarator, siblings), below(declaration, f"{head}{declarator.text};")]
    return found


def _port_as(port: SyntaxNode, signal: DeclaredSignal, keyword: str, chosen: set[SyntaxNode]) -> list[TextEdit]:
    """Return the edits that change an ANSI port's type.

    A port with no header takes that of the port before it, so neighbours may need their own.
    """
    ports = port.parent.parts if port.parent else [port]
    at = ports.index(port)
    found = []
    if port.parts[0].text.strip() or ports[at - 1].parts[-1] not in chosen:
        found.append(_rehead(port, port.parts[-1], _head(signal, keyword, signal.role)))
    for after in ports[at + 1 : at + 2]:
        if not after.parts[0].text.strip() and after.parts[-1] not in chosen:
            found.append(after.parts[-1].before(_head(signal, "reg" if signal.variable else "wire", signal.role)))
    return found


def _head(signal: DeclaredSignal, keyword: str, direction: str) -> str:
    words = [direction, "" if direction and keyword == "wire" else keyword]
    return "".join(f"{word} " for word in words if word) + range_of(signal)


def _rehead(declaration: SyntaxNode, first: SyntaxNode, head: str) -> TextEdit:
    start = first.start if not declaration.whole[declaration.start : first.start].strip() else declaration.start
    old = declaration.whole[start : first.start]
    # Names that were lined up in a column stay so, where there is room.
    return TextEdit(start, first.start, head.ljust(len(old)) if "  " in old else head)
