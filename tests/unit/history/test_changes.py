"""The changes between two versions, and taking them back."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autochip_lsp.history.changes import adjacent_changes, changes_between, joined, undone, with_renames
from autochip_lsp.history.narrow import narrowings
from autochip_lsp.history.undo import careful_undo
from autochip_lsp.verilog import scanner

PATH = Path("m.v")
OLD = """`define STEP 4'd1
module m (input clk, input en, output reg [3:0] q);
    reg [3:0] count;
    always @(posedge clk) begin
        q <= count;  // a cycle late
        if (en) count <= count + `STEP;
    end
endmodule
"""


def undo(old, new):
    changes = [change for change in changes_between(PATH, old, new) if not change.moved]
    return undone({PATH: new}, changes).get(PATH, new)


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("count + `STEP", "count - `STEP"),
        ("4'd1", "4'd2"),
        ("(en)", "(en && !q[0])"),
        ("if (en) count", "count"),
        ("        q <= count;  // a cycle late\n", ""),
        ("    end\n", "        q <= 0;  // new\n    end\n"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_one_change_is_taken_back_to_the_letter(was, now, ending):
    new = OLD.replace(was, now).replace("\n", ending)
    assert len(changes_between(PATH, OLD, new)) == 1
    assert undo(OLD, new) == OLD.replace("\n", ending)


@pytest.mark.parametrize(
    ("broken", "kept"),
    [
        ("(count - `STEP)", "(count + `STEP)"),
        ("(`STEP) + (q)", "(`STEP) + (count)"),
        ("`STEP - count", "`STEP + count"),
        ("(count + `STEP) * 2", "count + `STEP"),
    ],
)
def test_an_undo_keeps_what_was_only_rewritten(broken, kept):
    new = OLD.replace("count + `STEP", broken)
    patch = careful_undo({PATH: new}, {PATH: OLD}, changes_between(PATH, OLD, new))
    assert patch[PATH] == OLD.replace("count + `STEP", kept)


GUARDED = OLD.replace("        q <= count;", "        if (!en) begin\n            q <= count;").replace(
    "late\n", "late\n        end\n"
)


@pytest.mark.parametrize(("old", "new"), [(OLD, GUARDED), (GUARDED, OLD)], ids=["added", "removed"])
def test_a_guard_is_undone_with_its_indentation_and_told_as_one_change(old, new):
    changes = [change for change in changes_between(PATH, old, new) if not change.moved]
    assert careful_undo({PATH: new}, {PATH: old}, changes)[PATH] == old
    assert [change.old + change.new for change in joined(new, changes)] == ["if (!en) begin ... end"]


def test_statements_with_wholly_new_values_are_changed_and_not_replaced():
    changes = changes_between(PATH, "a = f(x); b = f(y);", "a = {p[1], q[0], r}; b = {r[3], s[2], t};")
    assert [change.old for change in changes] == ["a = f(x);", "b = f(y);"] and all(change.new for change in changes)


def test_changes_on_neighbouring_lines_are_one_hunk():
    new = OLD.replace("4'd1", "4'd2").replace("q <= count", "q <= ~count").replace("+ `STEP", "- `STEP")
    changes = changes_between(PATH, OLD, new)
    assert adjacent_changes({PATH: new}, changes) == [changes[1:]]


def test_comments_layout_and_renames_are_no_changes():
    new = OLD.replace("count", "total").replace("if (en) ", "if(en)\n\t// step\n\t").replace("late", "behind")
    assert changes_between(PATH, with_renames(OLD, new), new) == []
    broken = new.replace("total +", "total -")
    assert undo(with_renames(OLD, broken), broken) == new


def test_one_name_in_the_place_of_another_is_no_rename():
    new = OLD.replace("if (en)", "if (enable)")
    assert with_renames(OLD, new) == OLD


def test_a_change_to_a_moved_statement_is_undone_where_it_now_stands():
    first, second = OLD.split("\n")[2], "    wire [3:0] next = count + 4'd1;"
    old = OLD.replace(first, f"{first}\n{second}")
    new = OLD.replace("endmodule", f"{second.replace('+', '-')}\nendmodule")
    (moved,) = [change for change in changes_between(PATH, old, new) if change.moved]
    assert undone({PATH: new}, [moved])[PATH] == new.replace("count - ", "count + ")


STATEMENTS = st.lists(
    st.sampled_from(
        ["a <= b;", "a <= b + 1;", "if (c) begin", "end", "x = {a, b};", "// note\n", "\n", "else y = !c;"]
    ),
    max_size=8,
).map(" ".join)


@given(STATEMENTS, STATEMENTS)
def test_undoing_everything_gives_the_old_code(old, new):
    old, new = (f"module m;\n{body}\nendmodule\n" for body in (old, new))
    assert scanner.fingerprint(undo(old, new)) == scanner.fingerprint(old)


@given(st.sets(st.integers(0, 19), min_size=1, max_size=4))
def test_narrowing_ends_at_just_the_changes_that_matter(needed):
    def first_passing(options):
        return next((option for option in options if needed <= set(option)), None)

    assert set([list(range(20)), *narrowings(range(20), first_passing)][-1]) == needed
