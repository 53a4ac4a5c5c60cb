"""Whether a message, or a variable's name, sounds like a failure or like a pass.

Tone never decides a verdict. It tells which arm of a branch is the bad one, where the branch's shape does not.
"""

import re
from enum import IntEnum
from functools import lru_cache

from autochip_lsp.testbench.log import verilogeval
from autochip_lsp.text.lazy_pattern import lazy_pattern


class Tone(IntEnum):
    TAGGED = -3
    """It opens with a mark of failure: `FAIL:`, `[ERROR]`."""
    FAILS = -2
    TROUBLED = -1
    """It has a word that may as well name what is tested, such as "error" or "timeout"."""
    NEUTRAL = 0
    PASSES = 1


def _words(*alternatives: str, marks: str = "") -> re.Pattern[str]:
    return lazy_pattern(rf"(?<![^\W\d_])(?:{'|'.join(alternatives)})(?![^\W\d_]){marks and '|' + marks}", re.IGNORECASE)


_FAIL = (
    r"fail(?:ed|s|ure|ures|ing)?|fatal|mis-?match(?:es|ed)?|miscompare[sd]?|violations?|incorrect(?:ly)?|unsuccessful|nok|(?-i:KO|NG)"
    r"|fehlgeschlagen|falsch|[ée]chec|[ée]chou[ée]e?s?|fall(?:o|ó|a|ido|ida|ito|ita)s?|falh(?:a|as|ou)|incorrect[oa]"
    r"|incorret[oa]|errado|errato|mislukt|gagal|başarısız|провал\w*|неверно"
)
_TROUBLE = (
    r"err(?:or)?s?|wrong|bad|unexpected(?:ly)?|violat\w+|abort\w*|differ(?:s|ent|ences?)?|diffs?|lost|missing|corrupt\w*"
    r"|illegal|invalid|oops|glitch\w*|runt|breach\w*|dropped|duplicated|conflict\w*|contention|shoot-?through|unstable"
    r"|exceed(?:s|ed)|too (?:short|narrow|wide|early|late|slow|fast|high|low|few|many|big|large|small)|out of (?:range|order|spec|bounds|tolerance)"
    r"|spurious|broken|bug|miss(?:es|ed)?|should(?:n't)?|instead|fehler\w*|erreurs?|faux|errores"
    r"|erros?|error[ei]|fout(?:en)?|b[łl][ąaęe]d\w*|hata\w*|chyb[ay]|salah|lỗi|sai|ошиб\w+"
)
_LATE = r"time[ds]?[- _]?out|watchdog|hang|hung|stuck|deadlock|starved|g[ai]v(?:e|ing) up|zeit(?:ü|ue)berschreitung|never|too (?:long|many cycles)"
_PASS = (
    r"pass(?:ed|es)?|ok(?:ay)?|success(?:ful(?:ly)?)?|succeeded|correct|match(?:es|ed)?|good|congratulations|works|verified"
    r"|bestanden|erfolgreich|richtig|korrekt|r[ée]ussie?s?|succ[èe]s|correct[oa]s?|corret+[oa]s?|[ée]xito|exitos[oa]"
    r"|aprobad[oa]|passou|sucesso|superat[oi]|geslaagd|goed|berhasil|benar|başarılı|poprawn\w+|успе[шх]\w*|пройден\w*|верно"
)
_CJK_PASS, _CJK_TROUBLE = "通过|通過|合格|成功|正确|正確|一致|통과|성공", "错误|錯誤|出错|エラー|오류|에러"
_FAILS = _words(_FAIL, marks="[✗✘❌]|失败|失敗|실패|불일치|不匹配")
_TROUBLED = _words(_TROUBLE, _LATE, marks=f"{_CJK_TROUBLE}|超时|タイムアウト")
_PASSES = _words(_PASS, marks=f"[✓✔✅]|{_CJK_PASS}")
_TIMEOUT = _words(_LATE, marks="超时|タイムアウト")
_NOT = r"not|\w+n't|no|never|nicht|kein\w*|non|pas|n[aã]o|niet|nie|tidak|не"
_NO_PASS = _words(
    rf"(?:{_NOT})\s+(?:\w+\s+){{0,1}}?(?:{_PASS}|equal|met|satisfied|achieved)", marks=f"[未不没][有能]?(?:{_CJK_PASS})"
)
_NONE = r"no|zero|0|without(?: any)?|none|keine?|ohne|aucune?|sans|sin|sem|nenhum|nessun|senza|geen|без|нет"
_NO_FAILURE = _words(
    rf"(?<![\w#])(?:{_NONE})\s+(?:(?:tests?|checks?|data|\w+ing)\s+)?(?:errors|failures|mismatch(?:es)?|fehler|erreurs?|errores|erros|errori|fouten|ошибок)",
    rf"(?:no|without|none)\s+(?:tests?\s+)?(?:{_TROUBLE}|failed|failure)",
    r"(?:no|nothing)\s+(?:\w+\s+){0,2}?(?:dropped|lost|missed|corrupted|duplicated|violat(?:ed|ions)|glitch(?:es)?|conflicts?)",
    r"(?:error|glitch)[- ]free",
    marks=f"(?:没有|无|無|沒有)(?:{_CJK_TROUBLE})|エラーなし",
)
_INTENDED = _words(
    r"as (?:expected|intended|it should)|correctly|xfail|expected (?:error|fail\w*|timeout)|intentional\w*|wie erwartet"
)
_SUBJECT = _words(
    r"(?:errors?|time[- ]?out|mismatch|fail(?:ure)?|watchdog)[ _-](?:flags?|handling|inject\w*|detection|correction|recovery"
    r"|tests?(?!\s*[\d%#])|scenarios?|set to|safe|limit)",
    r"(?:inject\w*|testing|checking|forcing|sending|expecting)\s+(?:\w+\s+){0,2}?(?:errors?|time[- ]?out|failures?)",
    r"(?:low|high|band|first|second|next)[ -]pass|pass[ -]?(?:through|thru)|pass\s*(?:/|or)\s*fail",
    r"\w+\s*=\s*%\d*[bdh]",
)
_TAG = lazy_pattern(
    r"^(?:\W|\d|%\w+|\[[^\]]*\](?=\W*\w)|@?t(?:ime)?\b)*?(?:(?:[A-Z]+_)?(?:FAIL(?:ED|URE)?|ERROR|FATAL|MISMATCH|FEHLER|ERREUR|ERRO)\b"
    r"|(?i:fail(?:ed)?|error|err|mismatch|fehler|erreur|erro|错误|ошибка)\s*(?:[:：!\]@]|at\b|in\b|-|$))"
)
_PASS_TAG = lazy_pattern(
    r"^(?:\W|\d|%\w+)*(?:PASS(?:ED)?\b|OK\b|SUCCESS\b|(?i:pass(?:ed)?|ok)\s*[:\]-])|\b(?:PASS(?:ED)?|OK)\W*$"
)
_BUT = _words("but|however|except|only|aber|mais|pero|mas")
_PRAISE = lazy_pattern(r"\b(?:PASS(?:ED)?|OK|SUCCESS)\b(?!\W*\d)|^\W*(?:pass|ok)\b|[✓✔✅]")
_SHOUT = lazy_pattern(r"\bFAIL(?:ED)?\b|\bNOT\b|\bNICHT\b")
_GOT_AND_EXPECTED = _words(
    r"exp(?:ected|ecting)?|want(?:ed)?|erwartet|attendue?|esperado|atteso", marks="期望|预期|期待"
)
_NOT_YET = lazy_pattern(
    r"wait|retry|skip|poll|pending|busy|idle|\byet\b|ignor|warn|\bnote\b|\binfo\b|debug", re.IGNORECASE
)
_EXCUSED = lazy_pattern(
    r"\((?:ignored|ignoring|waived|harmless|not an? \w+|known [^)]*|expected|intended)\)|[,;-] (?:retrying|will retry|trying again)",
    re.IGNORECASE,
)
_HEADING = lazy_pattern(r"(?i)^(?:[a-z]+(?: [a-z]+)?(?: {2,}| *\| *)){2,}(?:errors|failures|fails|mismatches)$")
_SEVERITY = lazy_pattern(r"-[EF]-|\*[EF],|%%?Error|\[[EF]\]")
_SPACED = lazy_pattern(r"\b(?:[A-Z] ){3,}[A-Z]\b")
_DENIAL = _words(_NOT, "false|out of|outside|too|without|unable|cannot|nein", marks="[未不没無无]")
_ESCAPES = lazy_pattern(r"(?:\\033|\\x1[bB]|\\e|%c)\[[\d;]*m|\\[nt]")


@lru_cache(maxsize=4096)
def tone_of(message: str) -> Tone:
    """Return the tone of a format string, as it is written in the source."""
    text = _SPACED.sub(lambda found: found[0].replace(" ", ""), _ESCAPES.sub(" ", message[:400])).strip()
    if text.startswith(verilogeval.HINT) or _EXCUSED.search(text) or _HEADING.match(text):
        return Tone.NEUTRAL
    text, none = _NO_FAILURE.subn(" ", _SUBJECT.sub(" ", text))
    if _TAG.search(text[:80]) or _SEVERITY.match(text):
        return (
            Tone.TROUBLED if _INTENDED.search(text) and not re.search(_NOT, text) and ":" not in text else Tone.TAGGED
        )
    if _PASS_TAG.search(text) and not _SHOUT.search(text) and not _NO_PASS.search(text):
        return Tone.PASSES
    text = re.sub(r"%-?[\d.]*[a-zA-Z]", " 1 ", text)
    if _NO_PASS.search(text):
        return Tone.FAILS
    if _INTENDED.search(text):
        return Tone.FAILS if re.search(rf"\b(?:{_NOT})\b", text) and not none else Tone.PASSES
    passes = none or _PASSES.search(re.sub(r"(?i)correct (?:value|answer|result|output)s?\b", "", text))
    passes = passes and not _BUT.search(text)
    if _FAILS.search(text):
        return Tone.TROUBLED if passes and not _SHOUT.search(text) else Tone.FAILS
    if _TROUBLED.search(text):
        denied = re.search(r"(?i)\b(?:not|\w+n't|unexpected\w*)\b", text)
        return Tone.NEUTRAL if passes else Tone.FAILS if denied else Tone.TROUBLED
    return Tone.PASSES if passes else Tone.NEUTRAL


def praises_despite_trouble(message: str) -> bool:
    """Return True for a line such as `Test 3 PASSED: framing error`."""
    return tone_of(message) >= Tone.TROUBLED and bool(_PRAISE.search(message))


def speaks_of_timeout(message: str) -> bool:
    return bool(_TIMEOUT.search(_SUBJECT.sub(" ", _ESCAPES.sub(" ", message))))


def shows_expectation(message: str) -> bool:
    return bool(_GOT_AND_EXPECTED.search(message))


def sounds_harmless(message: str) -> bool:
    """Return True for a message about waiting or skipping, or one that calls itself a note."""
    return bool(_NOT_YET.search(message) or _EXCUSED.search(message))


def denies(message: str, other: str) -> bool:
    """Return True if a message is the negative of another: "NO LOCK" beside "LOCKED", "incomplete" beside "complete"."""
    theirs = set(re.findall(r"\w{4,}", other.lower()))
    prefixed = any(word in theirs for word in re.findall(r"\b(?:un|in|im|non-?|dis)(\w+)", message.lower()))
    return prefixed or (bool(_DENIAL.search(message)) and not _DENIAL.search(other))


_BAD_NAME = lazy_pattern(
    r"(?:n|num|nb|total|any|has|test)?(?:err(?:or)?s?|fail(?:s|ed|ures?)?|mismatch(?:es|ed)?|miscompares?|wrong|bad|misses|missed|lost|penalty|ok(?<=nok)|viols?|findings|problems|issues|glitches"
    r"|diffs|fehler|erreurs?|errores|erros|fallos|falhas|violations?)(?:count|cnt|ctr|num)?\d*"
)
_GOOD_NAME = lazy_pattern(
    r"(?:n|num|nb|all|test)?(?:pass(?:ed|es)?|ok|good|correct|success(?:es)?|match(?:es|ed)?|hits|score|points)(?:count|cnt|ctr)?\d*"
)
_WANTED_NAME = lazy_pattern(
    r"inj(?:ect\w*)?|exp(?:ect\w*)?|seen|saw|detect\w*|forced?|intent\w*|corrected|caught|max|limit"
)


def _parts(name: str) -> list[str]:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().split("_")


def tone_of_name(name: str) -> Tone:
    """Return FAILS for a name such as `fail_cnt`, and PASSES for `all_ok`. `injected_errors` is neutral."""
    parts = _parts(name)
    if any(map(_WANTED_NAME.fullmatch, parts)):
        return Tone.NEUTRAL
    if any(map(_BAD_NAME.fullmatch, parts)):
        return Tone.PASSES if "no" in parts else Tone.FAILS
    return Tone.PASSES if any(map(_GOOD_NAME.fullmatch, parts)) else Tone.NEUTRAL


def tone_of_value(value: str) -> Tone:
    """Return the tone of a string that is stored, or of a constant's name such as `ST_CLEAN`."""
    words = " ".join(_parts(value))
    if re.fullmatch(
        r"(?:\w{1,3} )?(?:clean|clear|fine|healthy|intact|held|met|nominal|safe|green|none|no error)", words
    ):
        return Tone.PASSES
    return tone_of(words)


def names_a_code(name: str) -> bool:
    """Return True for a name such as `rc` or `exit_code`, of which zero means success."""
    return not {"rc", "ret", "retval", "retcode", "exit", "exitcode", "errno"}.isdisjoint(_parts(name))


def names_a_verdict(name: str) -> bool:
    return not {"verdict", "status", "result", "outcome", "code", "reason", "grade"}.isdisjoint(_parts(name))


def names_a_reply(name: str) -> bool:
    """Return True for a signal by which a design may refuse a request, as a test can want it to."""
    return names_a_fault(name) or bool(
        re.search(r"resp|(?<![a-z])n?ack|status|overflow|underflow|overrun|crc", name.lower())
    )


def names_a_fault(name: str) -> bool:
    """Return True for a signal by which a design reports a fault, such as `parity_err` or `timeout`."""
    return bool(
        re.search(r"err|fail|fault|mismatch|time_?out|wdt|wdog|bad|illegal|invalid|abort|miss|nack", name.lower())
    )


def names_a_status(name: str) -> bool:
    """Return True for a signal of which zero is as ordinary as one: `busy`, `empty`, or one that is active low."""
    return bool(re.search(r"busy|empty|full|stall|wait|idle|_[nb]$|^n[A-Z_]", name))


def names_a_response(name: str) -> bool:
    """Return True for a signal that a working design raises in the end, such as `done`."""
    return not {"done", "valid", "ready", "ack", "lock", "locked", "finished"}.isdisjoint(_parts(name))
