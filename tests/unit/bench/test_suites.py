"""Suites in each published layout, and their categories."""

import json

import pytest
from support.projects import BAD, GOOD, HEADER, SPEC, TESTBENCH, write

from autochip_lsp.bench.categories import categorised
from autochip_lsp.bench.suites import read_suite
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge
from autochip_lsp.settings import Settings

GOLDEN, _, TB = TESTBENCH.partition("module tb;")
TB = f"module tb;{TB}"


def v1(folder):
    name = folder.rpartition("/")[2]
    header, testbench = (text.replace("counter", "top_module") for text in (HEADER, TESTBENCH))
    return {f"{folder}/{name}.sv": f"Count, in plain words.\n{header}\n", f"{folder}/{name}_tb.sv": testbench}


def v2(stem, prompt="Count.\n"):
    testbench = TB.replace("counter", "TopModule")
    return {f"{stem}_prompt.txt": prompt, f"{stem}_test.sv": testbench, f"{stem}_ref.sv": GOLDEN}


def rtllm(folder):
    return {f"{folder}/design_description.txt": "Count.", f"{folder}/testbench.v": TESTBENCH, f"{folder}/ok.v": GOOD}


COMPLETION = v2("Prob1_a", f"Count.\n\n{HEADER.replace('counter', 'TopModule')}\n") | {"Prob1_a_ifc.txt": ""}


@pytest.mark.parametrize(
    ("files", "name", "category", "module"),
    [
        (v1("set/a"), "a", "set", "top_module"),
        (v2("Prob1_a"), "Prob1_a", "", "TopModule"),
        (COMPLETION, "Prob1_a", "", "TopModule"),
        (rtllm("Control/State Machines/a"), "a", "Control", "counter"),
        (
            {"rtl/counter.v": f"{SPEC}{HEADER}\nendmodule", "rtl/counter_tb.v": TESTBENCH},
            "rtl/counter",
            "rtl",
            "counter",
        ),
    ],
)
def test_each_layout_gives_a_task_that_a_right_module_passes(tmp_path, files, name, category, module):
    write(tmp_path, files)
    (task,) = read_suite(tmp_path)
    project = task.project()
    assert (task.name, task.category, project.design.name, project.design.generate) == (name, category, module, True)
    assert "Count" in project.design.spec and "input" not in project.design.spec
    judge = Judge(project, Settings())
    assert [judge.verdict(text.replace("counter", module)).passed for text in (GOOD, BAD)] == [True, False]


def test_a_design_with_only_a_reference_is_a_task(tmp_path):
    write(tmp_path, {"counter.v": f"{SPEC}// @reference golden.v\n{BAD}\n", "golden.v": GOLDEN})
    assert [task.name for task in read_suite(tmp_path)] == ["counter"]


def test_tasks_of_the_same_name_are_told_apart_by_their_folders(tmp_path):
    write(tmp_path, v1("human/a") | v1("machine/a"))
    assert [task.name for task in read_suite(tmp_path)] == ["human/a", "machine/a"]


def test_the_records_of_a_bench_are_no_tasks(tmp_path):
    write(tmp_path, v1("a") | v1("out/runs/b") | {"out/bench.json": "{}", "out/results.jsonl": ""})
    assert [task.name for task in read_suite(tmp_path)] == ["a"]


def test_categories_come_from_a_file_beside_the_suite(tmp_path):
    listed = {"Sequential": {"Counters": ["a"]}, "Other": ["Prob2_b"]}
    write(tmp_path, v2("s/Prob1_a") | v2("s/Prob2_b") | v2("s/c") | {"categories.json": json.dumps(listed)})
    suite = tmp_path / "s"
    assert [task.category for task in categorised(read_suite(suite), suite)] == ["Sequential", "Other", ""]
    with pytest.raises(SetupError, match="not a list of categories"):
        categorised(read_suite(suite), suite, write(tmp_path, {"bad.json": '{"A": 3}'}))
