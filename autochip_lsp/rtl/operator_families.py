"""Operators that are mistaken for one another. Localization swaps them in terms, and repair in text."""

FAMILIES = (
    {"Add": "+", "Subtract": "-", "Multiply": "*"},
    {"BinaryAnd": "&", "BinaryOr": "|", "BinaryXor": "^"},
    {"BinaryXor": "^", "BinaryXnor": "~^"},
    {"LogicalAnd": "&&", "LogicalOr": "||"},
    {
        "Equality": "==",
        "Inequality": "!=",
        "LessThan": "<",
        "LessThanEqual": "<=",
        "GreaterThan": ">",
        "GreaterThanEqual": ">=",
    },
    {"LogicalShiftLeft": "<<", "LogicalShiftRight": ">>", "ArithmeticShiftRight": ">>>"},
    {"BitwiseAnd": "&", "BitwiseOr": "|", "BitwiseXor": "^"},
    {"Divide": "/", "Mod": "%"},
)
"""Each operator by slang's name for it, with its token."""


def kin_of(token: str) -> list[str]:
    """Return the other tokens of the families that this one is in."""
    kin = (other for family in FAMILIES if token in family.values() for other in family.values())
    return [other for other in dict.fromkeys(kin) if other != token]
