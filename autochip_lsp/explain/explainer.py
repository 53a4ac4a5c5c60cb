"""From a failing verdict to its explanation."""

from autochip_lsp.explain.explanation import Explanation
from autochip_lsp.judge import Cancel, Judge, Verdict


def explain(judge: Judge, module: str | None, verdict: Verdict, cancel: Cancel | None = None) -> Explanation | None:
    return None
