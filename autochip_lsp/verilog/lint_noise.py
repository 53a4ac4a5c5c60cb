"""Which of slang's warnings engineers would not act on. Each rule answers hits in real projects that were meant."""

import re

from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import Node, ancestors, children, find, kind, root_name

_ASSIGNMENTS = ("AssignmentExpression", "NonblockingAssignmentExpression")
_BLOCKS = ("AlwaysBlock", "AlwaysCombBlock")
_FULL_CASE = re.compile(r"\bfull_case\b|\b(?:unique|priority)\s+(?:case|if)")


def is_noise(name: str, code: str, message: str, node: Node) -> bool:
    """Return True if the warning of this slang name and code, about this innermost syntax node, is best left unsaid."""
    if name == "InferredLatch":
        return _is_no_latch(message.split("'")[1].partition("[")[0].partition(".")[0], node)
    if name == "MultipleAlwaysAssigns":
        return _is_initialised(message.split("'")[1].partition("[")[0].partition(".")[0], node)
    if name == "CaseDup":
        # In `case (1'b1)`, items that parameters switch off are all 0.
        case = _enclosing(node, "CaseStatement")
        return case is not None and kind(case.expr).endswith(("LiteralExpression", "VectorExpression"))
    return code == "truncation" and _is_meant_truncation(name, message, node)


def comes_from_a_placeholder(name: str, message: str, text: str) -> bool:
    """Return True for an error that a parameter's default causes, such as `parameter type T = logic` or a width of 0."""
    if name == "InvalidMemberAccess" and (alias := re.search(r"'(\w+)' \(aka", message)):
        return bool(re.search(rf"\btype\s+{alias[1]}\s*=", scanner.code(text)))
    return name == "RangeSelectReversed" and "[-1:0]" in message


def _is_meant_truncation(name: str, message: str, node: Node) -> bool:
    """Return True unless a number, a concatenation or a whole wire is too wide for what it is assigned to."""
    if name == "VectorLiteralOverflow":
        return False
    assignment = _enclosing(node, *_ASSIGNMENTS)
    if assignment is None:
        return True
    source, target = assignment.right, root_name(assignment.left)
    if name == "ConstantConversion":
        return kind(source) not in ("IntegerLiteralExpression", "IntegerVectorExpression")
    if kind(source) == "ConcatenationExpression":
        return target in scanner.words(str(source))  # a shift register drops its oldest bits
    from_a_bus = re.search(r"from (?:32|64) to", message) is not None
    return from_a_bus or kind(source) != "IdentifierName" or kind(assignment.parent) != "ContinuousAssign"


def _is_initialised(variable: str, node: Node) -> bool:
    """Return True if an `initial` block assigns the variable, which is how FPGA designs give a start value."""
    module = _enclosing(node, "ModuleDeclaration")
    blocks = find(module, "InitialBlock") if module is not None else []
    return any(root_name(one.left) == variable for block in blocks for one in find(block, *_ASSIGNMENTS))


def _is_no_latch(variable: str, node: Node) -> bool:
    block = _enclosing(node, *_BLOCKS)
    module = _enclosing(node, "ModuleDeclaration")
    if block is None or module is None:
        return False
    text = str(block)
    has_delays = re.search(r"\bassign\s*#", scanner.code(str(module)))
    if _FULL_CASE.search(text) or has_delays or re.search(r"#|\$(?:display|write|finish)", scanner.code(text)):
        return True  # The author vouches for it, or it is a model for simulation.
    loops = find(block, "ForLoopStatement")
    if any(variable in scanner.words(str(start)) for loop in loops for start in children(loop.initializers)):
        return True  # Synthesis unrolls the loop, and its counter is gone.
    in_loops = (one for loop in loops for one in find(loop.statement, *_ASSIGNMENTS))
    if any(root_name(one.left) == variable and kind(one.left) != "IdentifierName" for one in in_loops):
        return True  # slang does not always follow which bits a loop assigns.
    word = re.compile(rf"(?<![\w$]){re.escape(variable)}(?![\w$])")
    inside, everywhere = (len(word.findall(scanner.code(part))) for part in (text, str(module)))
    is_port = any(
        re.search(rf"\boutput\b[^;]*{word.pattern}", scanner.code(str(part)))
        for part in (module.header, *find(module, "PortDeclaration"))
    )
    # A scratch variable that nothing else reads leaves no latch behind.
    return (everywhere <= inside + 1 and not is_port) or _has_default(block.statement, variable)


def _has_default(statement: Node, variable: str) -> bool:
    """Return True if the statement assigns the whole variable under no condition."""
    if kind(statement) == "TimingControlStatement":
        return _has_default(statement.statement, variable)
    if kind(statement) == "SequentialBlockStatement":
        return any(_has_default(item, variable) for item in children(statement.items))
    if kind(statement) != "ExpressionStatement" or kind(statement.expr) not in _ASSIGNMENTS:
        return False
    return kind(statement.expr.left) == "IdentifierName" and root_name(statement.expr.left) == variable


def _enclosing(node: Node, *kinds: str) -> Node | None:
    return next((above for above in (node, *ancestors(node)) if kind(above) in kinds), None)
