/* An event-driven simulator for the code that assembler.py writes. It schedules as rtl/simulation/kernel.py does.
 *
 * A term is {operator, width, detail, operands...} in `terms`, and an instruction is {opcode, site, work, operands...}
 * in `code`. All variables lie in `cells`, so a place is the address of its lowest bit. The code is trusted; what a
 * running test decides, such as an index or the depth of a call, is checked here.
 */
#include <setjmp.h>
#include <stdlib.h>

#include "values.h"

enum Opcode {
    Assign, Unless, Jump, Table, Enter, Return, Hold, Commit, Watch, Fired, Spawn, Release, Wait, Delay, Fork, Joined,
    Disable, Pass, Task, Strobe, Monitor, Idle
};
enum Status { Paused, Finished, Stopped, Runaway };
enum Edge { AnyEdge, PosEdge, NegEdge };
enum { STACK = 14, MOST_THREADS = 4096, MOST_WRITES = 1 << 16, MOST_CALLS = 24, MOST_PASSES = 64, SCRATCH = 1 << 18, STEP_WORK = 8 };

typedef struct { int32_t at, depth, stack[STACK]; } Thread;
typedef struct { i64 variable, low, width; Cell value; } Write;
typedef struct { u128 time; i64 order, is_write; union { Thread thread; Write write; }; } Timer;
typedef struct { i64 watcher; Thread thread; } Waiter;
typedef struct { i64 count; Thread threads[MOST_THREADS]; } Queue;
typedef struct { i64 variable, cell; Cell old; } Held;
/* Bits from `low`, of which only those from `first` to `end` exist. */
typedef struct { i64 variable, low, first, end; } Place;
/* See idle.h. `path` is a hash of the instructions that a cycle has run. */
typedef struct { i64 on, horizon, passes, passed[MOST_PASSES], *slopes; u64 path; Cell *before; } Audit;
/* Runs a system task or function in Python, and returns a Status. */
typedef int (*Callback)(i64 number, const Cell *operands, Cell *result);

/* kernel.py has these two as ctypes structures. */
typedef struct { i64 work, longest_step, passes, novelty[3], order, monitor, timers, waiters;
    i64 skipped, next_skip, misses, cycle_kind; } Counts;
typedef struct {
    const i64 *code, *terms, *logic;
    const uint8_t *novel; /* By site, the one of `novelty` that its first run adds to. */
    Cell *cells;
    i64 *first_run, *passes_at;
    Callback callback;
    i64 cell_count, site_count, logic_count, idle_count, now, now_variable, design_first, step_limit;
    Counts counts;
} Shared;

typedef struct {
    Shared *s;
    const i64 *code, *terms; /* Each variable's entry in `terms` has the address of a count and its readers. */
    Cell *cells, *free;
    u64 *due;
    Held *held;
    uint8_t *is_held;
    i64 lowest_due, due_words, held_count, holds, writes, strobes, calls, fired, work_limit;
    jmp_buf exit;
    Audit audit;
    Queue design, bench;
    Waiter waiting[MOST_THREADS];
    Timer timers[MOST_WRITES];
    Write deferred[MOST_WRITES];
    i64 strobed[MOST_THREADS];
    Cell scratch[SCRATCH];
} Machine;

static Cell narrow(Machine *m, const i64 *term);
static void wide(Machine *m, const i64 *term, Cell *r);
static void execute(Machine *m, Thread *thread);
static void audit(Machine *m, const i64 *instruction);

INLINE void ensure(Machine *m, int holds) { if (__builtin_expect(!holds, 0)) longjmp(m->exit, Runaway); }
INLINE i64 width_at(Machine *m, i64 term) { return m->terms[term + 1]; }
INLINE void run_from(Machine *m, i64 entry) { Thread thread; thread.at = entry, thread.depth = 0, execute(m, &thread); }

/* Storing */

INLINE void make_due(Machine *m, i64 position) {
    m->due[position >> 6] |= 1ull << (position & 63);
    m->lowest_due = least(m->lowest_due, position >> 6);
}

INLINE void wake(Machine *m, i64 variable) {
    const i64 *readers = m->terms + m->terms[variable];
    for (i64 i = 1; i <= readers[0]; i++) make_due(m, readers[i]);
}

/* Between Hold and Commit, a value that is overwritten again wakes nobody. */
INLINE void set_cell(Machine *m, i64 variable, i64 cell, Cell value) {
    if (!differ(value, m->cells[cell])) return;
    if (!m->holds) wake(m, variable);
    else if (!m->is_held[cell]) m->is_held[cell] = 1, m->held[m->held_count++] = (Held){variable, cell, m->cells[cell]};
    m->cells[cell] = value;
}

static void commit(Machine *m) {
    for (m->holds = 0; m->held_count;) {
        Held *one = &m->held[--m->held_count];
        m->is_held[one->cell] = 0;
        if (differ(one->old, m->cells[one->cell])) wake(m, one->variable);
    }
}

INLINE void apply(Machine *m, const Write *w) {
    set_cell(m, w->variable, w->low >> 6, patched(m->cells[w->low >> 6], w->low & 63, w->width, w->value));
}

INLINE u128 now(Machine *m) { return (u128)m->cells[m->s->now + 1].bits << 64 | m->cells[m->s->now].bits; }
INLINE int sooner(const Timer *a, const Timer *b) { return a->time != b->time ? a->time < b->time : a->order < b->order; }

/* Returns the slot of a new timer, in a binary heap. */
static Timer *add_timer(Machine *m, u128 delay, int is_write) {
    u128 time = now(m) + delay;
    i64 at = m->s->counts.timers;
    ensure(m, at < MOST_WRITES);
    for (m->s->counts.timers++; at && m->timers[(at - 1) / 2].time > time; at = (at - 1) / 2) m->timers[at] = m->timers[(at - 1) / 2];
    m->timers[at].time = time, m->timers[at].order = ++m->s->counts.order, m->timers[at].is_write = is_write;
    return &m->timers[at];
}

static void remove_first_timer(Machine *m) {
    i64 count = --m->s->counts.timers, at = 0;
    for (i64 child; (child = 2 * at + 1) < count; m->timers[at] = m->timers[child], at = child) {
        child += child + 1 < count && sooner(&m->timers[child + 1], &m->timers[child]);
        if (!sooner(&m->timers[child], &m->timers[count])) break;
    }
    m->timers[at] = m->timers[count];
}

/* Stores `width` bits of a value, from its bit `from`. */
INLINE void write_bits(Machine *m, Place to, const Cell *value, i64 from, i64 width, int deferred, i64 delay) {
    i64 end = least(to.end, to.low + width);
    for (i64 at = to.low > to.first ? to.low : to.first, step; at < end; at += step) {
        step = least(end - at, 64 - (at & 63));
        Write write = {to.variable, at, step, get(value, from + at - to.low, step)};
        if (!deferred) apply(m, &write);
        else if (delay) add_timer(m, delay, 1)->write = write;
        else ensure(m, m->writes < MOST_WRITES), m->deferred[m->writes++] = write;
    }
}

/* Terms */

/* Returns a term of at most 64 bits. */
INLINE Cell value_of(Machine *m, i64 at) {
    const i64 *term = m->terms + at;
    return term[0] == Name ? m->cells[term[3] >> 6] : term[0] == Constant ? (Cell){term[3], term[4]} : narrow(m, term);
}

INLINE Cell *reserve(Machine *m, i64 width) {
    ensure(m, cells_of(width) < m->scratch + SCRATCH - m->free);
    return (m->free += cells_of(width)) - cells_of(width);
}

/* Returns a term of any width, in scratch cells that directly follow those of the call before. */
static Cell *pushed(Machine *m, i64 at) {
    Cell *r = reserve(m, width_at(m, at)), *mark = m->free;
    if (width_at(m, at) <= 64) *r = value_of(m, at);
    else wide(m, m->terms + at, r);
    m->free = mark;
    return r;
}

/* A Select is {Select, width, signed, place, index, base, step}, and starts at bit base + index * step of that place. */
static Place place_of(Machine *m, const i64 *term) {
    if (term[0] != Select) return (Place){term[2], term[3], term[3], term[3] + term[1]};
    Place outer = place_of(m, m->terms + term[3]);
    Cell index = value_of(m, term[4]);
    int spare = term[2] ? 64 - width_at(m, term[4]) : 0;
    i64 number = (i64)(index.bits << spare) >> spare;
    if (index.unknown || number != (int32_t)number) return (Place){outer.variable, 0, 0, 0};
    i64 low = outer.low + term[5] + number * term[6];
    return (Place){outer.variable, low, low > outer.first ? low : outer.first, least(outer.end, low + term[1])};
}

static void call_back(Machine *m, i64 number, i64 count, const i64 *operands, Cell *r) {
    Cell *first = m->free;
    for (i64 i = 0; i < count; i++) pushed(m, operands[i]);
    int status = m->s->callback(number, first, r);
    m->free = first;
    if (status != Paused) longjmp(m->exit, status);
}

/* A Call is {Call, width, count, the address of its entry, result, formal, argument, formal, argument...}. */
static void call(Machine *m, const i64 *term) {
    Cell *first = m->free;
    for (i64 i = 0; i < term[2]; i++) pushed(m, term[6 + 2 * i]);
    for (i64 i = 0, cell = 0; i < term[2]; i++) {
        const i64 *formal = m->terms + term[5 + 2 * i];
        memcpy(m->cells + (formal[3] >> 6), first + cell, cells_of(formal[1]) * sizeof(Cell));
        cell += cells_of(formal[1]);
    }
    ensure(m, ++m->calls < MOST_CALLS);
    run_from(m, m->terms[term[3]]);
    m->calls--, m->free = first;
}

/* Evaluates a term whose result or operands may take several cells. The caller frees the scratch cells. */
static void wide(Machine *m, const i64 *term, Cell *r) {
    i64 op = term[0], width = term[1], n = cells_of(width), at = 0;
    Cell *a, *b, chosen;
    Place from;
    switch (op) {
    case Constant: memcpy(r, term + 3, n * sizeof(Cell)); return;
    case Name: memcpy(r, m->cells + (term[3] >> 6), n * sizeof(Cell)); return;
    case Slice: case Select:
        from = place_of(m, term);
        fill(r, n, width, ALL_X);
        copy_bits(r, from.first - from.low, m->cells, from.first, from.end - from.first);
        return;
    case Resize:
        a = pushed(m, term[3]);
        fill(r, n, width, term[2] ? sign_of(a, width_at(m, term[3])) : ZERO);
        copy_bits(r, 0, a, 0, least(width, width_at(m, term[3])));
        return;
    case Choose:
        chosen = value_of(m, term[3]);
        a = pushed(m, term[chosen.bits | chosen.unknown ? 4 : 5]), b = chosen.unknown ? pushed(m, term[5]) : 0;
        for (i64 i = 0; i < n; i++) r[i] = b ? merged(a[i], b[i]) : a[i];
        return;
    case Join:
        fill(r, n, width, ZERO);
        for (const i64 *part = term + 3; at < width; at += width_at(m, *part++)) copy_bits(r, at, pushed(m, *part), 0, width_at(m, *part));
        return;
    case Repeat:
        fill(r, n, width, ZERO);
        for (a = pushed(m, term[3]); at < width; at += width_at(m, term[3])) copy_bits(r, at, a, 0, least(width_at(m, term[3]), width - at));
        return;
    case Resolve: /* {Resolve, width, count, pull, drivers...}, where the pull is -1 for none */
        fill(r, n, width, (Cell){~0ull, ~0ull});
        for (i64 part = 0; part < term[2]; part++) {
            a = pushed(m, term[4 + part]);
            for (i64 i = 0; i < n; i++) r[i] = resolved(r[i], a[i]);
        }
        for (i64 i = 0; i < n && term[3] >= 0; i++) r[i] = (Cell){term[3] ? r[i].bits : ones(r[i]), r[i].unknown & ~r[i].bits};
        r[n - 1] = masked(r[n - 1], top_mask(width));
        return;
    case Call: call(m, term), wide(m, m->terms + term[4], r); return;
    case System: call_back(m, term[3], term[2], term + 4, r); return;
    case ShiftLeft: case ShiftRight:
        a = pushed(m, term[3]);
        shift(op, term[2], r, a, value_of(m, term[4]), n, width);
        return;
    }
    a = pushed(m, term[3]), width = width_at(m, term[3]);
    if (op < BinaryAnd) unary(op, r, a, cells_of(width), width);
    else binary(op, term[2], r, a, pushed(m, term[4]), cells_of(width), width);
}

#define UNARY(op) case op: \
    if ((width = width_at(m, term[3])) > 64) break; \
    a = value_of(m, term[3]), unary(op, &r, &a, 1, width); \
    return r;
#define BINARY(op) case op: \
    if ((width = width_at(m, term[3])) > 64) break; \
    a = value_of(m, term[3]), b = value_of(m, term[4]), binary(op, term[2], &r, &a, &b, 1, width); \
    return r;

/* Evaluates the common terms of at most 64 bits without scratch cells. */
static Cell narrow(Machine *m, const i64 *term) {
    i64 width = term[1], at = 0;
    Cell a, b, r = ZERO;
    Place from;
    switch (term[0]) {
    case Slice: return get(m->cells, term[3], width);
    case Select:
        from = place_of(m, term);
        if (from.end - from.first == width) return get(m->cells, from.low, width);
        break;
    case Resize:
        if ((at = width_at(m, term[3])) > 64) break;
        a = value_of(m, term[3]);
        return masked(term[2] ? patched(sign_of(&a, at), 0, at, a) : a, top_mask(width));
    case Choose:
        if (!(a = value_of(m, term[3])).unknown) return value_of(m, term[a.bits ? 4 : 5]);
        return merged(value_of(m, term[4]), value_of(m, term[5]));
    case Join:
        for (const i64 *part = term + 3; at < width; at += width_at(m, *part++))
            a = value_of(m, *part), r.bits |= a.bits << at, r.unknown |= a.unknown << at;
        return r;
    case Repeat:
        for (a = value_of(m, term[3]); at < width; at += width_at(m, term[3])) r.bits |= a.bits << at, r.unknown |= a.unknown << at;
        return masked(r, top_mask(width));
    case LogicalAnd: return a = value_of(m, term[3]), a.bits | a.unknown ? both(a, value_of(m, term[4])) : a;
    case LogicalOr: return a = value_of(m, term[3]), ones(a) ? a : either(a, value_of(m, term[4]));
    case ShiftLeft: case ShiftRight:
        a = value_of(m, term[3]), shift(term[0], term[2], &r, &a, value_of(m, term[4]), 1, width);
        return r;
    UNARY(BitwiseNot) UNARY(TwoState) UNARY(Truth) UNARY(LogicalNot) UNARY(BitwiseAnd)
    BINARY(BinaryAnd) BINARY(BinaryOr) BINARY(BinaryXor) BINARY(Add) BINARY(Subtract) BINARY(Multiply)
    BINARY(Equality) BINARY(CaseEquality) BINARY(CasezEquality) BINARY(WildcardEquality) BINARY(LessThan)
    }
    Cell *mark = m->free;
    wide(m, term, &r);
    m->free = mark;
    return r;
}

/* Instructions */

INLINE Thread *enqueue(Machine *m, Queue *queue) {
    ensure(m, queue->count < MOST_THREADS);
    return &queue->threads[queue->count++];
}

INLINE void push_return(Machine *m, Thread *thread, i64 at) {
    ensure(m, thread->depth < STACK);
    thread->stack[thread->depth++] = at;
}

/* The operands are value, deferred, delay, count, and the places, lowest first. */
INLINE void assign(Machine *m, const i64 *operands) {
    const i64 *place = m->terms + operands[4];
    if (place[0] == Name && place[1] <= 64 && operands[3] == 1 && !operands[2]) {
        Cell value = value_of(m, operands[0]);
        if (!operands[1]) set_cell(m, place[2], place[3] >> 6, value);
        else ensure(m, m->writes < MOST_WRITES), m->deferred[m->writes++] = (Write){place[2], place[3], place[1], value};
        return;
    }
    Cell *value = pushed(m, operands[0]);
    for (i64 i = 0, from = 0; i < operands[3]; i++, from += place[1]) {
        place = m->terms + operands[4 + i];
        write_bits(m, place_of(m, place), value, from, place[1], operands[1], operands[2]);
    }
    m->free = value;
}

/* The operands are a term, an Edge, and the cell that has the term's value when it was last watched. */
INLINE void watch(Machine *m, const i64 *operands) {
    Cell *value = pushed(m, operands[0]), *before = m->cells + operands[2];
    Cell from = operands[1] == PosEdge ? ZERO : ONE, to = operands[1] == PosEdge ? ONE : ZERO;
    for (i64 i = 0; value + i < m->free; before[i] = value[i], i++)
        m->fired |= differ(value[i], before[i]) && (operands[1] == AnyEdge || !differ(*before, from) || !differ(*value, to));
    m->free = value;
}

static void release(Machine *m, i64 watcher) {
    i64 kept = 0;
    for (Waiter *one = m->waiting; one < m->waiting + m->s->counts.waiters; one++) {
        if (one->watcher == watcher) *enqueue(m, &m->bench) = one->thread;
        else m->waiting[kept++] = *one;
    }
    m->s->counts.waiters = kept;
}

/* Ends a thread that is in the code after `first` and up to `last`, and leaves what called that code in `caller`. */
static void end_inside(Thread *thread, i64 first, i64 last, Thread *caller) {
    for (int depth = 0; thread->at >= 0 && depth <= thread->depth; depth++) {
        i64 at = depth < thread->depth ? thread->stack[depth] : thread->at;
        if (first < at && at <= last) *caller = *thread, caller->depth = depth, thread->at = -1;
    }
}

/* The operands are the address of a range of code, and whether a thread goes on after it. */
static void disable(Machine *m, Thread *own, const i64 *operands) {
    i64 first = m->terms[operands[0]], last = m->terms[operands[0] + 1];
    Thread caller = {.at = -1};
    for (i64 i = 0; i < m->bench.count; i++) end_inside(&m->bench.threads[i], first, last, &caller);
    for (i64 i = 0; i < m->s->counts.waiters; i++) end_inside(&m->waiting[i].thread, first, last, &caller);
    for (i64 i = 0; i < m->s->counts.timers; i++)
        if (!m->timers[i].is_write) end_inside(&m->timers[i].thread, first, last, &caller);
    end_inside(own, first, last, &caller);
    if (operands[1] && caller.at >= 0) caller.at = last + 1, *enqueue(m, &m->bench) = caller;
}

/* Runs a thread until it waits or ends. One that has been disabled is at -1. */
static void execute(Machine *m, Thread *thread) {
    Shared *s = m->s;
    Thread *child;
    Cell *value, chosen;
    u64 *word;
    for (i64 at = thread->at; at >= 0;) {
        const i64 *instruction = m->code + at, *operands = instruction + 3, site = instruction[1];
        s->counts.work += instruction[2];
        if (!s->first_run[site]) s->first_run[site] = s->counts.work + 1, s->counts.novelty[s->novel[site]]++;
        if (m->audit.on) audit(m, instruction);
        switch (instruction[0]) {
        case Assign: assign(m, operands), at += 7 + operands[3]; break;
        case Unless: at = ones(value_of(m, operands[0])) ? at + 5 : operands[1]; break;
        case Jump: ensure(m, s->counts.work < m->work_limit), at = operands[0]; break;
        case Table: chosen = value_of(m, operands[0]), at = chosen.unknown ? at + 5 : m->terms[operands[1] + chosen.bits]; break;
        case Enter: push_return(m, thread, at + 4), at = m->terms[operands[0]]; break;
        case Return: at = thread->depth ? thread->stack[--thread->depth] : -1; break;
        case Hold: m->holds = 1, at += 3; break;
        case Commit: commit(m), m->due[operands[0] >> 6] &= ~(1ull << (operands[0] & 63)), at += 4; break;
        case Watch: watch(m, operands), at += 6; break;
        case Fired: at = m->fired ? at + 4 : operands[0], m->fired = 0; break;
        case Spawn:
            child = enqueue(m, operands[1] ? &m->bench : &m->design);
            child->at = m->terms[operands[0]], child->depth = 0, at += 5;
            break;
        case Release: release(m, operands[0]), at += 4; break;
        case Wait:
            ensure(m, s->counts.waiters < MOST_THREADS);
            thread->at = at + 4, m->waiting[s->counts.waiters++] = (Waiter){operands[0], *thread};
            return;
        case Delay:
            value = pushed(m, operands[0]), m->free = value, thread->at = at + 4;
            add_timer(m, (u128)ones(value[1]) << 64 | ones(value[0]), 0)->thread = *thread;
            return;
        case Fork: /* The child's code and its join; and the cell that counts those still awaited, with their number. */
            child = enqueue(m, &m->bench), *child = *thread, child->at = operands[0];
            push_return(m, child, operands[1]), m->cells[operands[2]].bits = operands[3], at += 7;
            break;
        case Joined: at = --m->cells[operands[0]].bits ? -1 : at + 4; break;
        case Disable: thread->at = at + 4, disable(m, thread, operands), at = thread->at < 0 ? -1 : at + 5; break;
        case Pass: s->counts.passes++, s->passes_at[operands[0]]++, at += 4; break;
        case Task: call_back(m, operands[0], operands[1], operands + 2, 0), at += 5 + operands[1]; break;
        case Strobe: ensure(m, m->strobes < MOST_THREADS), m->strobed[m->strobes++] = at + 4, at = operands[0]; break;
        case Idle: /* Ends a process for which nothing has changed. Its bit lies beyond those of the logic. */
            word = &m->due[operands[0] >> 6];
            at = *word >> (operands[0] & 63) & 1 ? at + 4 : -1, *word &= ~(1ull << (operands[0] & 63));
            break;
        case Monitor: s->counts.monitor = at + 4, at = operands[0]; break;
        }
    }
}

/* Scheduling */

static void settle(Machine *m) {
    while (m->lowest_due < m->due_words) {
        u64 *word = &m->due[m->lowest_due];
        if (!*word) { m->lowest_due++; continue; }
        i64 position = 64 * m->lowest_due + __builtin_ctzll(*word);
        *word &= *word - 1;
        run_from(m, m->s->logic[position]);
        ensure(m, m->s->counts.work < m->work_limit);
    }
}

static void run_queue(Machine *m, Queue *queue) {
    i64 count = queue->count;
    for (i64 i = 0; i < count; i++) {
        Thread thread = queue->threads[i];
        queue->threads[i].at = -1;
        execute(m, &thread);
    }
    memmove(queue->threads, queue->threads + count, (queue->count -= count) * sizeof(Thread));
}

static void take_first_timer(Machine *m) {
    if (!m->timers->is_write) *enqueue(m, &m->bench) = m->timers->thread;
    else ensure(m, m->writes < MOST_WRITES), m->deferred[m->writes++] = m->timers->write;
    remove_first_timer(m);
}

/* Runs all that happens at the present time. */
static void step(Machine *m) {
    Counts *counts = &m->s->counts;
    Queue *first = m->s->design_first ? &m->design : &m->bench, *second = m->s->design_first ? &m->bench : &m->design;
    i64 began = counts->work;
    for (m->work_limit = began + m->s->step_limit;; ensure(m, (counts->work += STEP_WORK) < m->work_limit)) {
        settle(m);
        if (first->count || second->count) run_queue(m, first->count ? first : second);
        else if (counts->timers && m->timers->time == now(m)) take_first_timer(m);
        else if (!m->writes) break;
        else {
            for (i64 i = 0; i < m->writes; i++) apply(m, &m->deferred[i]);
            m->writes = 0;
        }
    }
    for (i64 i = 0; i < m->strobes; i++) run_from(m, m->strobed[i]);
    m->strobes = 0;
    if (counts->monitor) run_from(m, counts->monitor);
    if (counts->work - began > counts->longest_step) counts->longest_step = counts->work - began;
}

/* Runs the time step that is under way, or else the next. */
static void advance(Machine *m) {
    Counts *counts = &m->s->counts;
    if (m->lowest_due == m->due_words && !m->bench.count && counts->timers) {
        u128 time = m->timers->time;
        set_cell(m, m->s->now_variable, m->s->now, (Cell){time, 0});
        m->cells[m->s->now + 1].bits = time >> 64;
        while (counts->timers && m->timers->time == time) take_first_timer(m);
    }
    step(m);
    if (!counts->timers) longjmp(m->exit, Finished);
}

#include "idle.h"

/* Simulates at least one time step, and until this much work is done. Returns a Status. */
int machine_run(Machine *m, i64 work) {
    Counts *counts = &m->s->counts;
    int status = setjmp(m->exit);
    if (status) return m->audit.on = 0, status;
    m->code = m->s->code, m->terms = m->s->terms;
    for (advance(m); counts->work < work; advance(m))
        if (counts->work >= counts->next_skip) skip_idle_cycles(m);
    return Paused;
}

/* Goes from the state before time 0 to its start. Initial values make no edge. Returns a Status. */
int machine_start(Machine *m, i64 initialisers, i64 threads) {
    int status = setjmp(m->exit);
    if (status) return status;
    m->code = m->s->code, m->terms = m->s->terms, m->work_limit = m->s->step_limit;
    run_from(m, initialisers);
    for (i64 position = 0; position < m->s->logic_count; position++) make_due(m, position);
    settle(m);
    m->design.count = m->bench.count = 0, m->s->counts.next_skip = m->s->counts.work + 50 * m->s->cell_count;
    run_from(m, threads);
    return Paused;
}

static i64 transfer(char *buffer, i64 size, int restores, void *part, i64 bytes) {
    if (buffer) memcpy(restores ? part : buffer + size, restores ? buffer + size : part, bytes);
    return size + bytes;
}

/* Copies all of the state between two time steps to a buffer, or from it. Returns its size, also for no buffer. */
i64 machine_transfer(Machine *m, char *buffer, int restores) {
    Shared *s = m->s;
    if (restores) {
        for (m->holds = 0; m->held_count;) m->is_held[m->held[--m->held_count].cell] = 0;
        memset(m->due, 0, m->due_words * sizeof(u64));
        memset(m->due + m->due_words, -1, cells_of(s->idle_count) * sizeof(u64));
        m->writes = m->strobes = m->calls = m->fired = m->design.count = m->bench.count = 0;
        m->lowest_due = m->due_words, m->free = m->scratch;
    }
    i64 size = transfer(buffer, 0, restores, &s->counts, sizeof(Counts));
    size = transfer(buffer, size, restores, s->cells, s->cell_count * sizeof(Cell));
    size = transfer(buffer, size, restores, s->first_run, s->site_count * sizeof(i64));
    size = transfer(buffer, size, restores, s->passes_at, s->site_count * sizeof(i64));
    size = transfer(buffer, size, restores, m->timers, s->counts.timers * sizeof(Timer));
    return transfer(buffer, size, restores, m->waiting, s->counts.waiters * sizeof(Waiter));
}

void machine_make_due(Machine *m, i64 position) { make_due(m, position); }

void machine_store(Machine *m, i64 variable, i64 low, i64 width, const Cell *value) {
    m->terms = m->s->terms;
    write_bits(m, (Place){variable, low, low, low + width}, value, 0, width, 0, 0);
}

void machine_free(Machine *m) { free(m->due), free(m->held), free(m->is_held), free(m->audit.slopes), free(m->audit.before), free(m); }

/* Returns NULL if there is not enough memory. */
Machine *machine_new(Shared *s) {
    Machine *m = calloc(1, sizeof(Machine));
    if (!m) return 0;
    m->s = s, m->cells = s->cells, m->free = m->scratch;
    m->lowest_due = m->due_words = cells_of(s->logic_count + 1);
    m->due = calloc(m->due_words + cells_of(s->idle_count), sizeof(u64));
    m->held = calloc(s->cell_count, sizeof(Held));
    m->is_held = calloc(s->cell_count, 1);
    m->audit.slopes = calloc(s->cell_count, sizeof(i64)), m->audit.before = calloc(s->cell_count, sizeof(Cell));
    if (m->due && m->held && m->is_held && m->audit.slopes && m->audit.before) return m;
    machine_free(m);
    return 0;
}
