"""What one line of a testbench's output says, in the ways that people word it."""

import re
from dataclasses import dataclass, field

from autochip_lsp.testbench.log import verilogeval
from autochip_lsp.text.lazy_pattern import lazy_pattern

_BAD = (
    r"errors|error\(s\)|errs|fail(?:ure)?s|failure\(s\)|failed|failing|mismatch(?:es|ed|\(es\))|incorrect|wrong|fatals"
)
_MANY_BAD = r"(?:errors|error\(s\)|errs|fail(?:ure)?s|failure\(s\)|mismatch(?:es|\(es\))|fatals)"
_ONE_BAD = r"error|err|fail(?:ure)?|mismatch"
_GOOD = r"passed|passes|passing|successes|successful|succeeded|correct|match(?:es|ed)"
_THINGS = r"(?:test ?cases?|tests?|checks?|cases?|vectors?|samples?|assertions?|comparisons?|patterns?)"
_FOUND = r"(?:found|detected|encountered|seen|reported|observed|occurred)"
_COUNT = r"(?:count(?:er)?|cnt|num(?:ber)?|total)"
_NUMBER = r"(?<![\w.#'/=-])(\d{1,12})"
_ENDS = r"(?=\s*(?:$|[,;|)\]}*!/(]|\.(?!\w)|[=-]{2}|-\s|(?:out )?of\b|in\b|[a-z_ ]+\s*[:=]))"
# "Test 3 failed" numbers a test; "3 failed" counts.
_LABELLED = lazy_pattern(
    r"\b(?:test|testcase|case|vector|vec|check|step|sample|cycle|time|index|row|tc|at|input|pattern|iteration|no\.?|t)"
    r"\s*#?\s*$",
    re.IGNORECASE,
)
# So does "Channel 0 failed", with any word that does not lead up to a count.
_NAMED = lazy_pattern(
    r"\b(?!(?:with|and|but|of|total|pass\w*|fail\w*|\w+s|summary|result|done|finished|completed?|run)\b)[a-z]\w* +$",
    re.IGNORECASE,
)


def _pattern(text: str) -> re.Pattern[str]:
    return lazy_pattern(text, re.IGNORECASE)


# Each pattern's groups are the counts that its key names, in order.
_COUNTERS = (
    ("failed total", _pattern(verilogeval.SUMMARY.pattern)),
    ("failed total", _pattern(rf"{_NUMBER}\s*(?:/|(?:out )?of)\s*(\d+)\s*(?:{_THINGS}\s+)?(?:{_BAD})(?!\w)")),
    ("passed total", _pattern(rf"{_NUMBER}\s*(?:/|(?:out )?of)\s*(\d+)\s*(?:{_THINGS}\s+)?(?:{_GOOD}|pass|ok)\b")),
    ("failed total", _pattern(rf"\b(?:{_BAD})\s*[:=]?\s*(\d+)\s*(?:/|(?:out )?of|in)\s*(\d+)\b")),
    ("passed total", _pattern(rf"\b(?:{_GOOD}|score)\s*[:=]?\s*(\d+)\s*(?:/|(?:out )?of)\s*(\d+)\b")),
    ("passed total", _pattern(r"\bpass(?:\s*[:=]|(?=\s*\d+\s*/))\s*(\d+)\s*(?:/|(?:out )?of)\s*(\d+)\W*$")),
    ("passed total", _pattern(rf"\b(?:{_GOOD})\s*[:=]?\s*(\d+)\s+{_THINGS}\s+(?:out )?of\s*(\d+)\b")),
    ("passed total", _pattern(rf"{_NUMBER}\s+(?:{_THINGS}\s+)?(?:{_GOOD}|pass|ok),?\s+(?:out )?of\s*(\d+)\b")),
    ("failed", _pattern(r"(?:失败|失敗|错误|未通过|不通过)数?\s*[:\uff1a=]\s*(\d+)(?=\s*(?:$|[,\uff0c;]|通过|总))")),
    ("passed", _pattern(r"通过数?\s*[:\uff1a=]\s*(\d+)(?=\s*(?:$|[,\uff0c;]))")),
    ("failed", _pattern(r"\bUVM_(?:ERROR|FATAL)\s*:\s*(\d+)\s*$")),
    ("failed", _pattern(rf"\b{_COUNT}(?:[ _]of)?[ _]?(?:{_BAD}|{_ONE_BAD})(?: {_THINGS})?\s*(?:[:=]|is)?\s*(\d+)\b")),
    ("failed", _pattern(rf"\b(?:{_BAD}|{_ONE_BAD})[ _]?{_COUNT}\s*(?:[:=]|is)?\s*(\d+)\b")),
    ("passed", _pattern(rf"\b(?:{_GOOD}|pass)[ _]?{_COUNT}\s*(?:[:=]|is)?\s*(\d+)\b")),
    ("failed", _pattern(rf"\b(?:n_?)?(?:{_BAD})(?: {_THINGS}| {_FOUND})?\s*[:=]\s*(\d+){_ENDS}")),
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
_PAIRS = (
    _pattern(r"\bpass(?:ed)?\s*[:=|]?\s*(?P<passed>\d+)[\s,;|/]+fail(?:ed)?\s*[:=|]?\s*(?P<failed>\d+)\b(?!\s*/)"),
    _pattern(r"\bfail(?:ed)?\s*[:=|]?\s*(?P<failed>\d+)[\s,;|/]+pass(?:ed)?\s*[:=|]?\s*(?P<passed>\d+)\b(?!\s*/)"),
    _pattern(r"(?P<passed>\d+) pass[\s,;|/]+(?P<failed>\d+) fail\b"),
    _pattern(r"\bpass(?:ed)?\s*/\s*fail(?:ed)?\s*[:=]?\s*(?P<passed>\d+)\s*/\s*(?P<failed>\d+)\b"),
)
_SHARE = _pattern(
    rf"(\d{{1,3}}(?:\.\d+)?)\s*%\s*(?:of\s+(?:the\s+)?)?(?:{_THINGS}\s+)?(?:{_GOOD}|pass|success)\b"
    rf"|\b(?:(?:pass|success)[ _]?rate|{_GOOD}|score|accuracy)\s*[:=]?\s*(\d{{1,3}}(?:\.\d+)?)\s*%"
)
# "Zero flag mismatch" and "No overflow FAILED" are failures.
_NONE = _pattern(
    rf"\b(?:no|zero|without(?: any)?)\s+(?:\w+\s+)?{_MANY_BAD}(?:\s+(?:or|and)\s+(?:{_BAD}))?(?!\w)"
    rf"|\b(?:no|without(?: any)?)\s+(?:{_THINGS}\s+(?:ha(?:s|ve)\s+|were\s+)?)?(?:{_BAD}|{_ONE_BAD})"
    rf"(?:\s+(?:or|and)\s+(?:{_BAD}|{_ONE_BAD}))?(?!\w)|\bzero\s+{_THINGS}\s+failed\b|\bno\s+\w+\s+(?:{_ONE_BAD})\s+{_FOUND}"
    rf"|\b(?:{_BAD})\s*:\s*none\b|\berror[- ]free\b|\bnone failed\b"
)
# A line that opens so reports a failure, whatever word comes next.
_OPENING = lazy_pattern(r"^\W*(?:\d+\W+)?(?:(?:ERROR|MISMATCH) +[a-z]|(?i:mismatch) +\w+ +\d)")
_DESCRIPTION = _pattern(
    r"\b(?:errors?|time[- ]?out|mismatch|failure)[ -](?:flags?|handl\w+|inject\w+|detection|correction|bits?|signal|codes?"
    r"|cases?|tests?|conditions?|recovery|counter|state|status|scenario|response|interrupt|register|value|logic|check\w*)\b"
    r"|\b(?:inject\w*|testing|checking|expect\w*(?: an?)?|forcing)\s+(?:\w+\s+){0,2}?(?:errors?|time[- ]?out)\b(?!\s*:)"
    r"|\b(?:low|high|band|first|second|single|next|one)[ -]pass\b|\bpass[ -]?(?:through|thru|rate)\b|\bpass \d+ of\b"
    r"|\bpass(?:ed)?\s*(?:/|or)\s*fail(?:ed)?\b"
)
_SIGNAL = _pattern(r"\b(?:error|fail|mismatch|timeout|pass|ok|correct|success|match)\s*=\s*[0-9a-fxz]+\b")
_FAILED = _pattern(
    r"(?<![a-z\d])(?:fail(?:ed|s|ure|ures|ing)?|fatal)(?!\w)|\bnot ok\b|[✗✘❌]|失败|失敗|[未不没][有能]?(?:通过|合格)"
)
_NEGATED = _pattern(r"(?:\bnot|n't|\bnever|\bno)\s+(?:\w+\s+){0,2}?(?:pass|match|equal|correct|succe)")
_TROUBLE = _pattern(
    r"\b(?:errors?|err|mismatch(?:es|ed)?|incorrect|wrong|unexpected|unsuccessful|timed?[- ]?out|violation|aborted"
    r"|aborting|watchdog(?: timer)? (?:expired|fired|triggered)|(?-i:NG|NOK|BAD|UVM_ERROR|TB_ERROR))\b|错误"
)
_PASSED = _pattern(
    r"(?<![a-z\d])pass(?:ed|es)?(?!\w)|\b(?:success(?:ful(?:ly)?)?|succeeded|(?-i:OK)|all (?:\w+ ){0,3}(?:ok|good|match(?:ed)?)"
    r"|correct(?! (?:value|answer|result|output|one)s?\s*(?:is|was|should|[:=]|\d)))\b|^\W*ok\b|\bok\W*$|[✓✔✅]|通过|合格"
)
_PASS_TAG = lazy_pattern(
    r"^\W*(?:\d+\W+)?(?:PASS(?:ED)?|OK|[Pp]ass(?:ed)?|ok)\s*[\]:-]|[:.\]-]\s*\[?(?:PASS(?:ED)?|OK)\W*$"
    r"|\)\s*(?i:pass(?:ed)?)\W*$"
)
_SHOUTED = lazy_pattern(r"\b(?:FAIL(?:ED|URE)?|FATAL)\b|^\W*(?:ERROR|MISMATCH)\s*[:\]]")
_CLOSING = _pattern(
    rf"\ball\b|\b(?:design|testbench|simulation|overall|result|tb)\b|^\W*(?:{_THINGS}[ _])?pass(?:ed)?\W*$"
)
_ONE_CHECK = _pattern(r"\b(?:test|testcase|case|vector|check|step)[ _#]*\d")
_VALUE = r"\s*[:=]?\s*(?:\w+\s*=\s*)?(?P<{}>-?[\da-fxz]+)\b(?!\s*=)"
_EXPECTED = "exp(?:ected)?" + _VALUE.format("expected")
_ACTUAL = "(?:got|actual|received)" + _VALUE.format("actual")
_COMPARED = (
    _pattern(rf"\b{_EXPECTED}[\s,;]*(?:but\s+)?{_ACTUAL}"),
    _pattern(rf"\b{_ACTUAL}[\s,;(]*(?:but\s+)?{_EXPECTED}"),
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
    subject: str = ""
    """What is left of the line without its counts."""


def read_line(line: str, loose: bool = True) -> Wording:
    """Without `loose`, words such as "error" and "timeout", which can be a signal's name, are no failure."""
    counts, subject = _counts(line)
    shares = [float(one or other) for one, other in _SHARE.findall(subject)]
    rest, nones = _NONE.subn(" ", _SHARE.sub(" ", subject))
    rest = re.sub("[✗✘❌]", " ", rest) if "failed" in counts else rest
    opens_badly = loose and _OPENING.search(rest)
    rest = _SIGNAL.sub(" ", _DESCRIPTION.sub(" ", rest))
    tagged = bool(_PASS_TAG.search(rest)) and not _SHOUTED.search(rest) and not re.search(r"\bNOT\b|\bnot ok\b", rest)
    troubled = loose and (opens_badly or _TROUBLE.search(rest) or _differs(rest))
    fails = min(shares, default=100) < 100 or (
        not tagged and bool(_FAILED.search(rest) or _NEGATED.search(rest) or troubled)
    )
    passes = not fails and bool(nones or shares or _PASSED.search(rest))
    whole = nones or _CLOSING.search(rest) or re.search(r"(?i)\bsome\b|^\W*tests? failed\W*$", rest)
    closing = bool(counts or shares or (whole and not _ONE_CHECK.search(rest)))
    return Wording(counts, fails, passes, closing, " ".join(subject.split()))


def _counts(line: str) -> tuple[dict[str, int], str]:
    """The counts on a line, and the line without them."""
    counts: dict[str, int] = {}
    if not re.search(r"\d", line):
        return counts, line
    if pair := next(filter(None, (pattern.search(line) for pattern in _PAIRS)), None):
        counts = {key: int(number[:12]) for key, number in pair.groupdict().items()}
        line = line.replace(pair.group(), ";")
    for keys, pattern in _COUNTERS:
        for found in list(pattern.finditer(line)):
            # A bare "0 FAILED" is test number 0, or time 0.
            shouted = re.search(r"\d\s+(?:FAILED|PASSED)", found.group()) and len(re.findall("FAILED|PASSED", line)) < 2
            if not _is_label(found) and not (shouted and "total" not in keys and not counts):
                for key, number in zip(keys.split(), found.groups(), strict=True):
                    counts[key] = max(counts.get(key, 0), int(number[:12]))
                line = line[: found.start()] + ";".ljust(len(found.group())) + line[found.end() :]
    return counts, line


def _is_label(found: re.Match[str]) -> bool:
    """Whether the number that a match starts with names a test, and counts nothing."""
    words, line = found.group().lower().split(), found.string
    if not words[0][0].isdigit():
        return False
    bare = len(words) == 2 and words[1] in ("failed", "passed", "mismatched", "wrong", "incorrect")
    return bool(_LABELLED.search(line, 0, found.start()) or (bare and _NAMED.search(line, 0, found.start())))


def _differs(line: str) -> bool:
    """Whether it shows an expected and an actual value, and they are plainly not the same."""
    for found in (found for pattern in _COMPARED for found in pattern.finditer(line.lower())):
        expected, actual = found["expected"], found["actual"]
        if expected.lstrip("-").isdigit() and actual.lstrip("-").isdigit():
            if int(expected[:99]) != int(actual[:99]):
                return True
        # Two lengths may be two bases, and an expected X is "don't care".
        elif expected != actual and "x" not in expected and (len(expected) == len(actual) or not actual.strip("xz")):
            return True
    return False
