/* Four-state vectors as arrays of cells, lowest first, and Verilog's operators on them.
 *
 * The bits of a vector's last cell that lie above its width are always 0.
 * terms.py reads the names of the operators from here.
 */
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

typedef int64_t i64;
typedef uint64_t u64;
typedef unsigned __int128 u128;
/* Where a bit is unknown, a 1 in `bits` means Z and a 0 means X. */
typedef struct { u64 bits, unknown; } Cell;

enum Operator {
    Name, Constant, Slice, Select, Resize, Choose, Join, Repeat, Resolve, Call, System, LogicalAnd, LogicalOr,
    ShiftLeft, ShiftRight,
    /* Of one operand. */
    BitwiseNot, TwoState, Truth, LogicalNot, BitwiseAnd, BitwiseXor, CountOnes, IsUnknown,
    /* Of two operands of one width. */
    BinaryAnd, BinaryOr, BinaryXor, Add, Subtract, Multiply, Divide, Mod, Power,
    Equality, CaseEquality, CasezEquality, WildcardEquality, LessThan
};

static const Cell ZERO = {0, 0}, ONE = {1, 0}, X = {0, 1}, ALL_X = {0, ~0ull};

INLINE i64 cells_of(i64 width) { return (width + 63) >> 6; }
INLINE i64 least(i64 a, i64 b) { return a < b ? a : b; }
INLINE u64 top_mask(i64 width) { return ~0ull >> (-width & 63); }
INLINE u64 ones(Cell a) { return a.bits & ~a.unknown; }
INLINE int differ(Cell a, Cell b) { return a.bits != b.bits || a.unknown != b.unknown; }
INLINE Cell masked(Cell a, u64 mask) { return (Cell){a.bits & mask, a.unknown & mask}; }
INLINE Cell flag(int value) { return (Cell){value != 0, 0}; }

/* Returns up to 64 bits from bit `low`. */
INLINE Cell get(const Cell *from, i64 low, i64 width) {
    int shift = low & 63;
    from += low >> 6;
    Cell r = {from->bits >> shift, from->unknown >> shift};
    if (shift + width > 64) r.bits |= from[1].bits << (64 - shift), r.unknown |= from[1].unknown << (64 - shift);
    return masked(r, top_mask(width));
}

/* Returns a cell with some bits replaced, all of which lie in it. */
INLINE Cell patched(Cell old, int shift, i64 width, Cell value) {
    u64 mask = top_mask(width) << shift;
    return (Cell){(old.bits & ~mask) | (value.bits << shift & mask), (old.unknown & ~mask) | (value.unknown << shift & mask)};
}

INLINE void copy_bits(Cell *to, i64 at, const Cell *from, i64 low, i64 width) {
    for (i64 step; width > 0; at += step, low += step, width -= step) {
        step = least(width, 64 - (at & 63));
        to[at >> 6] = patched(to[at >> 6], at & 63, step, get(from, low, step));
    }
}

INLINE void fill(Cell *r, i64 n, i64 width, Cell pattern) {
    for (i64 i = 0; i < n; i++) r[i] = pattern;
    r[n - 1] = masked(pattern, top_mask(width));
}

/* Returns a cell full of copies of a vector's highest bit. */
INLINE Cell sign_of(const Cell *a, i64 width) {
    Cell top = get(a, width - 1, 1);
    return (Cell){-top.bits, -top.unknown};
}

INLINE Cell merged(Cell a, Cell b) {
    u64 unknown = a.unknown | b.unknown | (a.bits ^ b.bits);
    return (Cell){a.bits & ~unknown, unknown};
}

INLINE Cell both(Cell a, Cell b) {
    u64 high = ones(a) & ones(b);
    return (Cell){high, (a.bits | a.unknown) & (b.bits | b.unknown) & ~high};
}

INLINE Cell either(Cell a, Cell b) {
    u64 high = ones(a) | ones(b);
    return (Cell){high, (a.unknown | b.unknown) & ~high};
}

INLINE Cell resolved(Cell a, Cell b) {
    u64 high = (a.bits ^ a.unknown) | (b.bits ^ b.unknown), low = ~a.bits | ~b.bits;
    return (Cell){~low, ~(high ^ low)};
}

/* `n` and `width` are the operand's. The result has that width, or else fits in one cell. */
INLINE void unary(int op, Cell *r, const Cell *a, i64 n, i64 width) {
    u64 high = 0, unknown = 0, low = 0, count = 0;
    for (i64 i = 0; i < n; i++) {
        u64 zeros = ~(a[i].bits | a[i].unknown) & (i == n - 1 ? top_mask(width) : ~0ull);
        high |= ones(a[i]), unknown |= a[i].unknown, low |= zeros;
        if (op == BitwiseXor || op == CountOnes) count += __builtin_popcountll(ones(a[i]));
        if (op == BitwiseNot) r[i] = (Cell){zeros, a[i].unknown};
        if (op == TwoState) r[i] = (Cell){ones(a[i]), 0};
    }
    switch (op) {
    case Truth: *r = high ? ONE : unknown ? X : ZERO; break;
    case LogicalNot: *r = high ? ZERO : unknown ? X : ONE; break;
    case BitwiseAnd: *r = low ? ZERO : unknown ? X : ONE; break;
    case BitwiseXor: *r = unknown ? X : flag(count & 1); break;
    case CountOnes: *r = (Cell){count, 0}; break;
    case IsUnknown: *r = flag(unknown != 0); break;
    }
}

/* Returns 0 if there is no result, or the operands are wider than 128 bits. */
static int divide(int op, int is_signed, Cell *r, const Cell *a, const Cell *b, i64 n, i64 width) {
    if (n > 2) return 0;
    u128 x = a->bits, y = b->bits, mask = ~(u128)0 >> (128 - width);
    if (n > 1) x |= (u128)a[1].bits << 64, y |= (u128)b[1].bits << 64;
    int x_negative = is_signed && x >> (width - 1), y_negative = is_signed && y >> (width - 1);
    if (!y) return 0;
    x = x_negative ? -x & mask : x, y = y_negative ? -y & mask : y;
    x = op == Mod ? x % y : x / y;
    if (op == Mod ? x_negative : x_negative != y_negative) x = -x;
    for (i64 i = 0; i < n; i++) r[i] = (Cell){x >> 64 * i, 0};
    return 1;
}

/* Takes known operands. Returns 0 if the result is X. */
INLINE int arithmetic(int op, int is_signed, Cell *r, const Cell *a, const Cell *b, i64 n, i64 width) {
    u128 carry = op == Subtract;
    switch (op) {
    case Add: case Subtract:
        for (i64 i = 0; i < n; i++, carry >>= 64) {
            carry += (u128)a[i].bits + (op == Add ? b[i].bits : ~b[i].bits);
            r[i] = (Cell){carry, 0};
        }
        return 1;
    case Multiply:
        fill(r, n, width, ZERO);
        for (i64 i = 0; i < n; i++, carry = 0)
            for (i64 j = 0; i + j < n; j++, carry >>= 64)
                r[i + j].bits = carry += (u128)a[i].bits * b[j].bits + r[i + j].bits;
        return 1;
    case Power:
        *r = ONE;
        for (u64 base = a->bits, rest = b->bits; rest; rest >>= 1, base *= base) r->bits *= rest & 1 ? base : 1;
        return n == 1;
    }
    return divide(op, is_signed, r, a, b, n, width);
}

INLINE Cell compared(int op, int is_signed, const Cell *a, const Cell *b, i64 n, i64 width) {
    u64 unknown = 0, apart = 0;
    int less = 0;
    for (i64 i = 0; i < n; i++) {
        u64 open = a[i].unknown | b[i].unknown, sign = (u64)(is_signed && i == n - 1) << ((width - 1) & 63);
        u64 floating = (a[i].bits & a[i].unknown) | (b[i].bits & b[i].unknown);
        u64 wild = op == CaseEquality ? 0 : op == CasezEquality ? floating : open;
        unknown |= open, apart |= ((a[i].bits ^ b[i].bits) | (a[i].unknown ^ b[i].unknown)) & ~wild;
        if (a[i].bits != b[i].bits) less = (a[i].bits ^ sign) < (b[i].bits ^ sign);
    }
    if (op == LessThan) return unknown ? X : flag(less);
    return apart ? ZERO : unknown && op == Equality ? X : ONE;
}

/* `n` and `width` are the operands'. A comparison gives one bit. */
INLINE void binary(int op, int is_signed, Cell *r, const Cell *a, const Cell *b, i64 n, i64 width) {
    u64 unknown = 0;
    if (op >= Equality) {
        *r = compared(op, is_signed, a, b, n, width);
        return;
    }
    for (i64 i = 0; i < n; i++) {
        u64 open = a[i].unknown | b[i].unknown;
        unknown |= open;
        if (op == BinaryAnd) r[i] = both(a[i], b[i]);
        if (op == BinaryOr) r[i] = either(a[i], b[i]);
        if (op == BinaryXor) r[i] = (Cell){(a[i].bits ^ b[i].bits) & ~open, open};
    }
    if (op < Add) return;
    if (unknown || !arithmetic(op, is_signed, r, a, b, n, width)) fill(r, n, width, ALL_X);
    r[n - 1] = masked(r[n - 1], top_mask(width));
}

INLINE void shift(int op, int is_signed, Cell *r, const Cell *a, Cell amount, i64 n, i64 width) {
    i64 by = amount.bits < (u64)width ? (i64)amount.bits : width;
    fill(r, n, width, amount.unknown ? ALL_X : is_signed ? sign_of(a, width) : ZERO);
    if (!amount.unknown) copy_bits(r, op == ShiftLeft ? by : 0, a, op == ShiftLeft ? 0 : by, width - by);
}
