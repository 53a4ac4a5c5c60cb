"""Which of slang's findings every tool refuses, and which only the standard does.

slang holds code to the letter of IEEE 1800, and has nearly a thousand errors. Real projects break many of those rules,
since their own tools do not enforce them. So an error counts on slang's word alone only if it is listed here.
"""

import re

_PLAIN = re.compile(
    r"""
    Expected\w+ | Unexpected(EndDelim|NameToken|ConditionalDirective|Selection) | Unterminated\w+ | Typo\w+
    | Missing(EndIfDirective|PortIODeclaration|ExponentDigits|InvocationParens) | MisplacedDirectiveChar
    | NonPrintableChar | UTF8Char | EndName\w+ | ImplicitNotAllowed | ExprNotStatement | DeclarationsAtStart
    | NotAllowedIn(CU|Module|Generate|Package|Class|Interface) | UnexpectedPortDecl | InstanceMissingParens
    | (NotEnough|TooManyActual)MacroArgs | UnbalancedMacroArgDims | Case(Statement|Generate)Empty | LiteralSizeIsZero
    | Undeclared\w+ | Unknown(Directive|Member|ClassMember|PackageMember|Package|ClassOrPackage|Interface|SystemMethod)
    | NotA(Type|Value|Subroutine|Checker|Genvar|Modport|HierarchicalScope) | DefinitionUsedAs\w+ | InvalidMemberAccess
    | CouldNotResolveHierarchicalPath | Redefinition\w* | InvalidModportAccess
    | Bad((Binary|Octal|Decimal|Hex)Digit|Assignment|(Binary|Unary|Index|Concat|Conditional)Expression)
    | AssignToNet | ExpressionNot(Assignable|Callable) | CantModifyConst | AssignmentToConstVar | RangeSelectReversed
    | ConstEvalNonConstVariable | TimingInFuncNotAllowed | WrongNumberAssignmentPatterns
    | (Port|Parameter|Arg)DoesNotExist | ImplicitNamedPortNotFound | UnusedPortDecl | PortDeclInANSIModule
    | Too(Few|Many)Arguments | TooMany(PortConnections|ParamAssignments) | MixingOrderedAndNamed\w+
    | Duplicate(PortConnection|ParamAssignment|ArgAssignment)
    """,
    re.VERBOSE,
)
# slang itself only warns of these.
_ILLEGAL = ("CannotIndexScalar", "UnsizedInConcat", "MisplacedTrailingSeparator")
# These are so usual, as `output wire led = 0` is, or so bound to one set of parameters, that nobody would act on them.
_TOLERATED = ("DisallowedPortDefault", "AssignmentPatternNoContext", "FormatUnspecifiedType")
# These only say that the module was checked with no parent.
_OF_A_TOP = ("TopModuleIfacePort", "TopModuleRefPort", "TopModuleUnnamedRefPort")


def is_plain_error(name: str) -> bool:
    """Return True if slang's diagnostic of this name is a mistake under any tool."""
    return _PLAIN.fullmatch(name) is not None


def is_illegal(name: str, is_error: bool) -> bool:
    """Return True if slang's diagnostic of this name is a breach of the standard that is worth a mention."""
    return (is_error or name in _ILLEGAL) and name not in (*_TOLERATED, *_OF_A_TOP)
