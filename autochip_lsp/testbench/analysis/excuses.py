"""Failures that a testbench provokes on purpose, or only remarks on, and then leaves to its own summary."""

from autochip_lsp.testbench.analysis.counters import worsens
from autochip_lsp.testbench.analysis.dataflow import COMPUTED
from autochip_lsp.testbench.analysis.outcomes import Level, Outcomes
from autochip_lsp.testbench.analysis.program import BenchStatement, short_name
from autochip_lsp.testbench.analysis.segments import Segment, write_of
from autochip_lsp.testbench.log.tone import Tone, names_a_reply, sounds_harmless


def excuse(outcomes: Outcomes) -> None:
    """Lower the level of each failure that the testbench itself does not hold against the design."""
    excuses = _Excuses(outcomes)
    outcomes.wiped = {key for key in outcomes.counters.writers if excuses.is_wiped(key)}
    levels = {one: excuses.level(one, level) for one, level in outcomes.levels.items()}
    outcomes.levels = {one: level for one, level in levels.items() if level}


class _Excuses:
    def __init__(self, outcomes: Outcomes) -> None:
        self.outcomes, self.flow, self.counters = outcomes, outcomes.flow, outcomes.counters
        failures = (one for one, level in outcomes.levels.items() if level in ("sure", "counted") and one.guard)
        self.booked = [one for one in failures if one.raises or self._books(one)]
        """The failures that the testbench counts or raises."""
        tests = (arm.test for one in self.booked for arm in self.flow.guards(one.body) if arm.test)
        self.judged = self.flow.influences(tests)
        """All that decides them."""

    def _books(self, segment: Segment) -> bool:
        counters = self.counters
        return any(
            key in counters.shown | counters.compared
            and worsens(write, counters.polarity(key) if key not in counters.expected else counters.named.get(key))
            for key, write in segment.writes
        )

    def is_wiped(self, key: str) -> bool:
        """Return True for a count of failures that is put back after a test of the checker, and reported later."""
        flow, counters = self.flow, self.counters
        if not (counters.named.get(key) or counters.tested.get(key)) or key not in flow.program.scalars:
            return False
        kinds = [
            (write_of(key, value), at) for value, at in flow.values[key] if at and not counters.is_at_the_start(at)
        ]
        wipes = [at for write, at in kinds if write in ("clear", "drop") or (write == "copy" and self._restores(at))]
        if not wipes or not any(write in ("bump", "set") for write, _ in kinds):
            return False
        order = flow.in_order()
        readers = [one for one in order if one.expr and key in one.expr.reads() and key not in one.targets]
        last = max((n for n, one in enumerate(order) if one in wipes), default=len(order))
        earlier = [one for one in readers if one in order[:last]]
        if not set(readers) & set(order[last:]) or any(self._adds_up(one) for one in earlier):
            return False
        return key in counters.expected or (
            all(flow.runs_once(one.body) for one in wipes)
            and not any(one.labels.get(key) and set(one.statements) & set(earlier) for one in self.outcomes.segments)
            and not any(one.branch in earlier for one in self.outcomes.levels)
        )

    def _restores(self, statement: BenchStatement) -> bool:
        """Return True for `errors = saved`."""
        value = statement.expr
        saved = self.flow.values.get(value.name, ()) if value and value.op == "name" else ()
        return any(one.name in statement.targets for one, _ in saved)

    def _adds_up(self, statement: BenchStatement) -> bool:
        value = statement.expr
        return value is not None and value.op in ("+", "|") and not value.reads().isdisjoint(statement.targets)

    def level(self, segment: Segment, level: Level) -> Level | None:
        outcomes = self.outcomes
        if level not in ("sure", "likely", "doubtful") or segment.guard is None or segment in outcomes.told:
            return level
        if segment.ends or outcomes.ends_soon(segment):
            return level
        for key, write in segment.writes:
            if key in outcomes.wiped and write in ("bump", "set"):
                return "counted" if not segment.raises or key in self.counters.expected else level
        if segment in self.booked or not self.booked or not self._is_about_the_design(segment):
            return level
        if any(one.guard is segment.guard and one.body is not segment.body for one in self.booked):
            # `begin $display("MISMATCH"); if (!on_purpose) errors++; end`
            return "counted" if not any(one.body is segment.guard for one in self.booked) else level
        if any(one.guard is segment.guard for one in self.booked):
            return level
        return None if self._is_a_remark(segment) else level

    def _is_about_the_design(self, segment: Segment) -> bool:
        """Return False for a summary."""
        written = {key for one in self.booked for key, _ in one.writes if self.counters.named.get(key) is not None}
        return (
            segment.test is None
            or self.flow.sources(segment.test).isdisjoint(written | self.counters.tested.keys())
            or bool(self.flow.carried(segment.test))
        )

    def _is_a_remark(self, segment: Segment) -> bool:
        """Return True for a print about an event, such as a bus error, that a check elsewhere judges."""
        assert segment.guard is not None
        test = segment.test or segment.guard.statements[0].expr
        if test is None or (segment.tone == Tone.TAGGED and "FAIL" in segment.text):
            return False
        noted = any(key in self.judged and key not in self.outcomes.stimulus for key, _ in segment.writes)
        outputs = self.flow.carried(test)
        examined = bool(outputs) and outputs <= {name for key in self.judged for name in self.flow.carried_by(key)}
        if segment.shape.differs and segment.shape.strength == COMPUTED:
            return noted and sounds_harmless(segment.text)
        is_a_reply = any(names_a_reply(short_name(name)) for name in (*outputs, *test.reads()))
        return noted or (examined and (is_a_reply or (sounds_harmless(segment.text) and segment.tone > Tone.TAGGED)))
