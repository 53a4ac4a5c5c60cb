"""What one line of a testbench's output says, in the ways that people word it."""

import re
from dataclasses import dataclass, field

_BAD = (
    r"errors|error\(s\)|errs|fail(?:ure)?s|failure\(s\)|failed|failing|mismatch(?:es|ed|\(es\))|incorrect|wrong|fatals"
)
_ONE_BAD = r"error|err|fail(?:ure)?|mismatch"
_GOOD = r"passed|passes|passing|successes|successful|succeeded|correct|match(?:es|ed)"
_THINGS = r"(?:test ?cases?|tests?|checks?|cases?|vectors?|samples?|assertions?|comparisons?|patterns?)"
_COUNT = r"(?:count(?:er)?|cnt|num(?:ber)?|total)"
_NUMBER = r"(?<![\w.#'/=-])(\d{1,12})"
_ENDS = r"(?=\s*(?:$|[,;|)\]}*!/(]|\.(?!\w)|[=-]{2}|-\s|(?:out )?of\b|in\b|[a-z_ ]+\s*[:=]))"
# "Test 3 failed" numbers a test; "3 failed" counts.
_LABELLED = re.compile(
    r"\b(?:test|testcase|case|vector|vec|check|step|sample|cycle|time|index|row|tc|at|input|pattern|iteration|no\.?|t)"
    r"\s*#?\s*$",
    re.IGNORECASE,
)


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


# Each pattern's groups are the counts that its key names, in order.
_COUNTERS = (
    ("failed total", _pattern(r"\bmismatches:\s*(\d+) in\s*(\d+) samples")),
    ("failed total", _pattern(rf"{_NUMBER}\s*(?:/|(?:out )?of)\s*(\d+)\s*(?:{_THINGS}\s+)?(?:{_BAD})(?!\w)")),
    ("passed total", _pattern(rf"{_NUMBER}\s*(?:/|(?:out )?of)\s*(\d+)\s*(?:{_THINGS}\s+)?(?:{_GOOD}|pass|ok)\b")),
    ("failed total", _pattern(rf"\b(?:{_BAD})\s*[:=]?\s*(\d+)\s*(?:/|(?:out )?of|in)\s*(\d+)\b")),
    ("passed total", _pattern(rf"\b(?:{_GOOD}|score)\s*[:=]?\s*(\d+)\s*(?:/|(?:out )?of)\s*(\d+)\b")),
    ("failed", _pattern(rf"\b{_COUNT}(?:[ _]of)?[ _]?(?:{_BAD}|{_ONE_BAD})(?: {_THINGS})?\s*(?:[:=]|is)?\s*(\d+)\b")),
    ("failed", _pattern(rf"\b(?:{_BAD}|{_ONE_BAD})[ _]?{_COUNT}\s*(?:[:=]|is)?\s*(\d+)\b")),
    ("passed", _pattern(rf"\b(?:{_GOOD}|pass)[ _]?{_COUNT}\s*(?:[:=]|is)?\s*(\d+)\b")),
    ("failed", _pattern(rf"\b(?:n_?)?(?:{_BAD})(?: {_THINGS}| found| detected)?\s*[:=]\s*(\d+){_ENDS}")),
    ("passed", _pattern(rf"\b(?:{_GOOD})(?: {_THINGS})?\s*[:=]\s*(\d+){_ENDS}")),
    ("failed total", _pattern(rf"{_NUMBER}\s+(?:{_BAD}|{_ONE_BAD})\s+(?:in|(?:out )?of)\s+(\d+)\b")),
    ("failed", _pattern(rf"{_NUMBER}\s+(?:total\s+)?(?:{_THINGS}\s+)?(?:{_BAD})(?!\w|\s*:)")),
    ("failed", _pattern(rf"(?<=\bwith )\s*(\d+)\s+(?:{_ONE_BAD})\b")),
    ("failed", _pattern(r"\b(?:errors|failures|mismatches)\s+(\d+)(?=\s*(?:$|[,;|]))")),
    ("passed", _pattern(rf"{_NUMBER}\s+(?:{_THINGS}\s+)?(?:{_GOOD})\b(?!\s*:)")),
    (
        "total",
        _pattern(rf"\b(?:total(?: {_THINGS})?(?: run)?|(?:tests|checks|vectors|samples)(?: run)?)\s*[:=]\s*(\d+)\b"),
    ),
    ("total", _pattern(rf"{_NUMBER}\s+(?:tests|checks|vectors|samples|cases|test cases)\b")),
)
_PAIR = _pattern(r"\bpass\s*[:=]\s*(\d+)[\s,;|/]+fail\s*[:=]\s*(\d+)\b|(\d+) pass[\s,;|/]+(\d+) fail\b")
_NONE = _pattern(
    rf"\b(?:no|zero|without(?: any)?)\s+(?:\w+\s+)?(?:{_BAD}|{_ONE_BAD})(?:\s+(?:or|and)\s+(?:{_BAD}))?(?!\w)"
    rf"|\b(?:{_BAD})\s*:\s*none\b|\berror[- ]free\b|\bnone failed\b"
)
_DESCRIPTION = _pattern(
    r"\b(?:errors?|time[- ]?out|mismatch|failure)[ -](?:flags?|handl\w+|inject\w+|detection|correction|bits?|signal|codes?"
    r"|cases?|tests?|conditions?|recovery|counter|state|status|scenario|response|interrupt|register|value|logic|check\w*)\b"
    r"|\b(?:inject\w*|testing|checking|expect\w*(?: an?)?|forcing)\s+(?:\w+\s+){0,2}?(?:errors?|time[- ]?out)\b(?!\s*:)"
    r"|\b(?:low|high|band|first|second|single|next|one)[ -]pass\b|\bpass[ -]?(?:through|thru|rate)\b|\bpass \d+ of\b"
)
_SIGNAL = _pattern(r"\b(?:error|fail|mismatch|timeout|pass|ok|correct|success|match)\s*=\s*[0-9a-fxz]+\b")
_FAILED = _pattern(r"(?<![a-z\d])(?:fail(?:ed|s|ure|ures|ing)?|fatal)(?!\w)|\bnot ok\b|[✗✘❌]|失败|不合格|失敗")
_NEGATED = _pattern(r"(?:\bnot|n't|\bnever|\bno)\s+(?:\w+\s+){0,2}?(?:pass|match|equal|correct|succe)")
_TROUBLE = _pattern(
    r"\b(?:errors?|err|mismatch(?:es|ed)?|incorrect|wrong|unexpected|unsuccessful|timed?[- ]?out|violation|aborted"
    r"|aborting|(?-i:NG|NOK|BAD|UVM_ERROR|TB_ERROR))\b|错误"
)
_PASSED = _pattern(
    r"(?<![a-z\d])pass(?:ed|es)?(?!\w)|\b(?:success(?:ful(?:ly)?)?|succeeded|(?-i:OK)|all (?:\w+ ){0,3}(?:ok|good|match(?:ed)?)"
    r"|correct)\b|^\W*ok\b|\bok\W*$|[✓✔✅]|通过|合格"
)
_PASS_TAG = re.compile(
    r"^\W*(?:\d+\W+)?(?:PASS(?:ED)?|OK|[Pp]ass(?:ed)?|ok)\s*[\]:-]|[:.\]-]\s*\[?(?:PASS(?:ED)?|OK)\W*$"
)
_SHOUTED = re.compile(r"\b(?:FAIL(?:ED|URE)?|FATAL)\b|^\W*(?:ERROR|MISMATCH)\s*[:\]]")
_CLOSING = _pattern(
    rf"\ball\b|\b(?:design|testbench|simulation|overall|result|tb)\b|^\W*(?:{_THINGS}[ _])?pass(?:ed)?\W*$"
)
_VALUE = r"\s*[:=]?\s*(-?\d\w*)\b"
_COMPARED = (
    _pattern(rf"\bexp(?:ected)?{_VALUE}[\s,;]*(?:but\s+)?(?:got|actual|received){_VALUE}"),
    _pattern(rf"\b(?:got|actual|received){_VALUE}[\s,;(]*(?:but\s+)?exp(?:ected)?{_VALUE}"),
)


@dataclass(frozen=True)
class Wording:
    counts: dict[str, int] = field(default_factory=dict)
    """Any of `failed`, `passed` and `total`."""
    fails: bool = False
    """Says so in words, apart from the counts."""
    passes: bool = False
    closing: bool = False
    """Speaks of the whole test, so it is not one more check."""


def read_line(line: str, loose: bool = True) -> Wording:
    """Without `loose`, words such as "error" and "timeout", which can be a signal's name, are no failure."""
    counts, rest = _counts(line)
    rest, nones = _NONE.subn(" ", rest)
    rest = _SIGNAL.sub(" ", _DESCRIPTION.sub(" ", rest))
    tagged = bool(_PASS_TAG.search(rest)) and not _SHOUTED.search(rest) and not re.search(r"\bNOT\b|\bnot ok\b", rest)
    fails = not tagged and bool(
        _FAILED.search(rest) or _NEGATED.search(rest) or (loose and (_TROUBLE.search(rest) or _differs(rest)))
    )
    passes = not fails and bool(nones or _PASSED.search(rest))
    closing = bool(counts or nones or _CLOSING.search(rest) or re.search(r"(?i)\bsome\b|^\W*tests? failed\W*$", rest))
    return Wording(counts, fails, passes, closing)


def _counts(line: str) -> tuple[dict[str, int], str]:
    """The counts on a line, and the line without them."""
    counts: dict[str, int] = {}
    if pair := _PAIR.search(line):
        counts = dict(zip(("passed", "failed"), (int(n[:12]) for n in pair.groups() if n), strict=True))
        line = line.replace(pair.group(), " ")
    for keys, pattern in _COUNTERS if re.search(r"\d", line) else ():
        for found in list(pattern.finditer(line)):
            numbered = found.group().lstrip()[0].isdigit() and _LABELLED.search(line, 0, found.start())
            # A bare "0 FAILED" is test number 0, or time 0.
            shouted = re.search(r"\d\s+(?:FAILED|PASSED)", found.group()) and len(re.findall("FAILED|PASSED", line)) < 2
            if not numbered and not (shouted and "total" not in keys and not counts):
                for key, number in zip(keys.split(), found.groups(), strict=True):
                    counts[key] = max(counts.get(key, 0), int(number[:12]))
                line = line[: found.start()] + ";".ljust(len(found.group())) + line[found.end() :]
    return counts, line


def _differs(line: str) -> bool:
    """Whether it shows an expected and an actual value, and they are plainly not the same."""
    for pattern in _COMPARED:
        for pair in pattern.findall(line):
            if all(value.lstrip("-").isdigit() for value in pair) and int(pair[0][:99]) != int(pair[1][:99]):
                return True
    return False
