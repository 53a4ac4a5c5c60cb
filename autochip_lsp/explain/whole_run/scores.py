"""A score for each statement, from its weight before any trial and from what its edits then did.

The powers and factors were fitted to bugs in real projects.
"""

import math
import re

from autochip_lsp.explain.whole_run.anomalies import anomalies, kinds, sizes
from autochip_lsp.explain.whole_run.experiments import Findings
from autochip_lsp.explain.whole_run.spectrum import Spectrum
from autochip_lsp.rtl.ir.program import WholeTest
from autochip_lsp.verilog import scanner

_ODD_FLOOR = 0.25
_SPECTRUM, _ANOMALY, _KIND, _SIZE = 0.4, 1.1, 1.2, 0.75
_CURE, _CURE_COST, _GAIN = 1.15, 0.55, 1.6
_TRIED, _CHANGED, _EARLIER = -0.55, 0.9, -0.4
_FOR_EACH_MISSED, _LEAST_FOR_REACH = 0.88, 0.35
_ELSEWHERE_IN_THE_ARM = 0.3
_NAMED = 0.5
_MOST_INHERITED = 10


class Priors:
    """What speaks for each statement of the design before any edit is tried."""

    def __init__(self, program: WholeTest, spectrum: Spectrum) -> None:
        self._program, self._sizes, self._kinds = program, sizes(program), kinds(program)
        self._anomalies = anomalies(program, spectrum.needed)
        weights = {n: weight for n, weight in spectrum.weights.items() if program.in_design(n)}
        level = (sorted(weights.values())[-1 - len(weights) // 10] if weights else 0) or 1
        self._spectrum = {n: max(weight / level, 1e-3) for n, weight in weights.items()}
        self._spectrum |= {n: max(self._spectrum.get(n, 0), _ODD_FLOOR) for n in self._anomalies}

    @property
    def weights(self) -> dict[int, float]:
        return {n: weight * self._anomalies.get(n, 1) * self._kinds.get(n, 1) for n, weight in self._spectrum.items()}

    def scores(self, findings: Findings) -> dict[int, float]:
        """Return numbers in proportion to how likely each statement is to be the fault."""
        reach = max((trial.reach for _, trial in findings.cured.values()), default=0)
        found = {statement: self._score(statement, findings, reach) for statement in self._spectrum}
        for statement, (hypothesis, _) in findings.cured.items():
            for other in hypothesis.beside:
                found[other] = max(found.get(other, 0), _ELSEWHERE_IN_THE_ARM * found[statement])
        for statement in sorted(found, key=lambda one: -found[one])[:_MOST_INHERITED]:
            for parameter in (folded := self._folded(statement)):
                found[parameter] = max(found.get(parameter, 0), _NAMED * found[statement] / len(folded) ** 0.5)
        return found

    def _score(self, statement: int, findings: Findings, reach: int) -> float:
        score: float = self._anomalies.get(statement, 1) ** _ANOMALY * self._kinds.get(statement, 1) ** _KIND
        score *= self._sizes.get(statement, 0.5) ** _SIZE
        if statement in findings.cured:
            hypothesis, trial = findings.cured[statement]
            # An edit that passes by going round some logic leaves more of the design unused than the right one does.
            score *= max(_FOR_EACH_MISSED ** (reach - trial.reach), _LEAST_FOR_REACH)
            # Its weight no longer counts: the further from the failure, the less likely an edit is to cure by chance.
            return float(score * trial.factor**_CURE * math.exp(-_CURE_COST * hypothesis.cost))
        effects = findings.effects[statement]
        seen = (_CHANGED * effects["changed"] + _EARLIER * effects["earlier"]) / (effects.total() + 2)
        score *= math.exp(seen + _TRIED * (1 - findings.untried.get(statement, 1)))
        return float(score * (1 + findings.gains.get(statement, 0)) ** _GAIN * self._spectrum[statement] ** _SPECTRUM)

    def _folded(self, statement: int) -> list[int]:
        """Return the parameters that a statement names in a range or a delay, where the model has only their values."""
        program, circuit = self._program, self._program.circuit
        source, sites = circuit.statements[statement], circuit.sites_of[statement]
        if not sites or source.kind == "parameter":
            return []
        named = (
            sites[0].scope.get(word)
            for word in re.findall(scanner.NAME, program.texts[source.path][source.start : source.end])
        )
        read = {number for site in sites for number in site.reads}
        left = (n for n in named if n is not None and n not in read and circuit.variables[n].constant)
        found = dict.fromkeys(site.statement for number in left for site in program.writers.get(number, ()))
        return list(filter(program.in_design, found))
