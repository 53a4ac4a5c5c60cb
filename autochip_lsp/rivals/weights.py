"""How much each piece of evidence counts, as log odds. benchmarks/rivals_fit.py prints these tables."""

LIKELY = 0.85
"""The estimated chance of being right from which a fix is not called a guess."""

OF_A_FIX = {
    "tokens": -0.3, "length": -0.1, "further-edits": -0.9, "further-lines": -0.4,
    "reordered": 0.5, "regrouped": 1.5, "cast": 2.0, "negation": 0.5, "confused-operator": 1.5, "other-operator": -0.2,
    "off-by-one": 0.8, "other-constant": -0.3, "other-name": 0.4, "added-statement": 0.3, "added-term": 0.1,
    "removed-statement": -1.5, "removed-term": -0.7, "widened-equality": -1.0, "added-exception": -0.9,
    "follows-comment": 1.2, "leaves-comment": -1.0,
    "matches-siblings": 1.0, "breaks-symmetry": -1.0, "ends-copy": 1.1, "makes-copy": -1.0,
    "uses-unused": 2.5, "ignores-unused": -1.0, "leaves-unused": -3.0, "reaches-state": 2.0, "loses-state": -3.0,
    "new-dependence": -0.7, "bypass": -1.3, "new-flaw": -2.0, "cured-flaw": 1.0,
    "weakens-reset": -3.0, "reset-as-data": -2.0, "adds-reset": 2.0, "reset-to-zero": 0.5, "other-reset-value": -1.9,
    "other-ports": -4.0, "other-edge": -1.5, "stray-bit": -1.8, "needless-bound": -2.0,
    "behaviour-changed": -0.1, "more-outputs": -0.7, "fewer-values": -1.0, "stuck-output": -3.0, "more-unknowns": -2.0,
    "found-later": -0.5, "off-suspects": -0.4, "half-done": -4.0, "new-warning": -2.0,
    "new-misfit": -1.5, "cured-misfit": 1.5, "rare-edit": -0.8, "less-coverage": -0.6,
    "frees-constant": 1.5, "makes-constant": -1.5, "other-default": -1.5, "matches-resets": 2.0,
    "from-history": 4.0, "from-model": 1.0, "read-spec": 1.5, "varies-model": -1.0, "second-fault": -4.5,
}  # fmt: skip
OF_NONE = {
    "always": -1.7, "fresh-stimulus": -3.0, "test-length": -0.4, "whole-input-space": -5.0, "not-compared": 1.5,
    "answers": -0.7, "tiny-test": 2.0, "no-rival": -0.8,
    "few-checks": 1.0, "misfit-ports": 2.0, "unchecked": 1.3, "draft": 1.2,
}  # fmt: skip
"""The same for the case that no fix that was found is right."""
