/* Leaving out the clock cycles in which only counters run, as rtl/simulation/idle.py does for the Python kernel.
 *
 * One cycle shows what it adds to each cell. In the next, each instruction is audited for how many more cycles it would
 * act the same. If both cycles did alike, that many are made at once. This is a part of machine.c.
 */
enum { FARTHEST = 1 << 20, MARGIN = 2, WORTH = 4 };

INLINE void limit(Machine *m, u64 cycles) { if (cycles < (u64)m->audit.horizon) m->audit.horizon = cycles; }

/* Returns the slope, having made sure that a value keeps its highest bit, and so neither wraps nor changes sign. */
static i64 bounded(Machine *m, Cell value, i64 width, i64 slope) {
    u64 low = top_mask(width) >> 1;
    if (slope) limit(m, value.unknown ? 0 : slope > 0 ? (~value.bits & low) / slope : (value.bits & low) / -(u64)slope);
    return slope;
}

static i64 slope_of(Machine *m, i64 at);
INLINE void steady(Machine *m, i64 at) { if (slope_of(m, at)) limit(m, 0); }

static i64 slope_of_place(Machine *m, const i64 *term) {
    for (const i64 *part = term; part[0] == Select; part = m->terms + part[3]) steady(m, part[4]);
    if (!m->audit.horizon) return 0;
    Place from = place_of(m, term);
    i64 cell = from.first >> 6, shift = from.first & 63;
    if (from.end - from.first == term[1] && shift + term[1] <= 64) {
        i64 slope = bounded(m, get(m->cells, 64 * cell, shift ? shift : term[1]), shift ? shift : term[1], m->audit.slopes[cell]);
        return shift ? 0 : slope;
    }
    for (; 64 * cell < from.end; cell++) if (m->audit.slopes[cell]) limit(m, 0);
    return 0;
}

/* Returns what each cycle adds to a term, and lowers the horizon to the cycles for which that holds. */
static i64 slope_of(Machine *m, i64 at) {
    const i64 *term = m->terms + at, op = term[0], width = term[1];
    i64 slope = 0, inner = op == Resize || op >= BitwiseNot ? width_at(m, term[3]) : 0;
    if (op == Call || op == System) limit(m, 0);
    if (!m->audit.horizon || op == Constant) return 0;
    if (op == Name || op == Slice || op == Select) return slope_of_place(m, term);
    if (op == Join) for (i64 part = 3, bits = 0; bits < width; bits += width_at(m, term[part++])) steady(m, term[part]);
    else if (op == Resolve) for (i64 part = 0; part < term[2]; part++) steady(m, term[4 + part]);
    else if (op == Choose) {
        steady(m, term[3]);
        Cell chosen = m->audit.horizon ? value_of(m, term[3]) : X;
        if (!chosen.unknown) return slope_of(m, term[chosen.bits ? 4 : 5]);
        steady(m, term[4]), steady(m, term[5]);
    } else if (width > 64 || inner > 64 || !(op == Resize || op == TwoState || op == Add || op == Subtract || op >= Equality)) {
        slope = slope_of(m, term[3]);
        if (op >= BinaryAnd || (op >= LogicalAnd && op <= ShiftRight)) steady(m, term[4]);
        /* A counter that is neither all zeros nor all ones stays so within the horizon. */
        int at_ends = slope && m->audit.horizon && (op == Truth || op == LogicalNot || op == BitwiseAnd);
        u64 bits = at_ends ? value_of(m, term[3]).bits : 0;
        if (slope && (!bits || bits == top_mask(inner))) limit(m, 0);
    } else {
        slope = slope_of(m, term[3]);
        if (op >= Add) slope += op == Add ? slope_of(m, term[4]) : -slope_of(m, term[4]);
        if (!slope || !m->audit.horizon) return 0;
        if (op < Equality) return bounded(m, value_of(m, at), width, slope);
        Cell a = value_of(m, term[3]), b = value_of(m, term[4]);
        if (a.unknown | b.unknown || a.bits == b.bits) limit(m, 0);
        else if ((a.bits < b.bits) == (slope > 0)) limit(m, (slope > 0 ? b.bits - a.bits : a.bits - b.bits) / llabs(slope));
    }
    return 0;
}

static void audit(Machine *m, const i64 *instruction) {
    const i64 *operands = instruction + 3;
    Audit *a = &m->audit;
    a->path = a->path * 0x9e3779b97f4a7c15ull + (instruction - m->code);
    if (!a->horizon) return;
    switch (instruction[0]) {
    case Assign: {
        i64 slope = slope_of(m, operands[0]);
        for (i64 i = 0; i < operands[3]; i++) {
            const i64 *place = m->terms + operands[4 + i];
            if (slope_of_place(m, place) != slope || (slope && (place[0] != Name || operands[3] > 1 || operands[2]))) limit(m, 0);
        }
        break;
    }
    case Unless: case Table: case Delay: steady(m, operands[0]); break;
    case Watch: if (slope_of(m, operands[0]) && operands[1] != AnyEdge) limit(m, 0); break;
    case Pass: if (a->passes < MOST_PASSES) a->passed[a->passes++] = operands[0]; else limit(m, 0); break;
    case Task: case Fork: case Disable: limit(m, 0);
    }
}

/* Runs some time steps and notes what they add to each cell. Returns 0 if that differs from what is noted already. */
static int run_cycle(Machine *m, i64 steps, int again) {
    Audit *a = &m->audit;
    int alike = 1;
    memcpy(a->before, m->cells, m->s->cell_count * sizeof(Cell));
    for (a->path = a->passes = 0, a->horizon = again ? FARTHEST : 0, a->on = 1; steps--;) advance(m);
    a->on = 0, m->s->counts.work += m->s->cell_count / 2;
    for (i64 cell = 0; cell < m->s->cell_count; cell++) {
        i64 slope = m->cells[cell].bits - a->before[cell].bits;
        alike &= m->cells[cell].unknown == a->before[cell].unknown && (again ? slope == a->slopes[cell] : slope == (int32_t)slope || cell == m->s->now);
        a->slopes[cell] = slope;
    }
    return alike;
}

/* Runs two cycles of so many time steps, and then as many more as it safely can at once. Returns their number. */
static i64 skip_cycles(Machine *m, i64 steps) {
    Audit *a = &m->audit;
    Counts *counts = &m->s->counts;
    if (!run_cycle(m, steps, 0)) return 0;
    u64 path = a->path;
    i64 order = counts->order, length = a->slopes[m->s->now];
    if (length <= 0 || a->slopes[m->s->now + 1] || !run_cycle(m, steps, 1) || path != a->path) return 0;
    for (Timer *timer = m->timers; timer < m->timers + counts->timers; timer++) {
        u128 cycles = (timer->time - now(m)) / length;
        if (timer->order <= order) limit(m, cycles < FARTHEST ? cycles : FARTHEST);
        else if (timer->time > now(m) + length) return 0;
    }
    i64 cycles = a->horizon - MARGIN;
    if (cycles < 1) return 0;
    u128 time = now(m) + (u128)cycles * length;
    for (i64 cell = 0; cell < m->s->cell_count; cell++) m->cells[cell].bits += (u64)cycles * a->slopes[cell];
    m->cells[m->s->now].bits = time, m->cells[m->s->now + 1].bits = time >> 64;
    for (Timer *timer = m->timers; timer < m->timers + counts->timers; timer++)
        if (timer->order > order) timer->time += (u128)cycles * length;
    for (i64 i = 0; i < a->passes; i++) counts->passes += cycles, m->s->passes_at[a->passed[i]] += cycles;
    counts->skipped += cycles;
    return cycles;
}

/* Tries again soon where it paid, and else ever more seldom, and then with cycles of another length. */
static void skip_idle_cycles(Machine *m) {
    static const i64 STEPS[] = {2, 4, 3, 6};
    Counts *counts = &m->s->counts;
    i64 began = counts->work, misses = counts->misses;
    counts->misses = skip_cycles(m, STEPS[counts->cycle_kind]) >= WORTH ? 0 : misses + 1;
    if (misses > 4) counts->cycle_kind = (counts->cycle_kind + (counts->misses > 0)) % 4;
    counts->next_skip = counts->work + (counts->misses < 4 ? 0 : (counts->work - began) << least(counts->misses / 3, 5));
}
