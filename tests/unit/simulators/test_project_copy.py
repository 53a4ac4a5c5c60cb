"""A copy of a project holds the user's files and nothing else, also when its folder is used again."""

import os
import shutil

import pytest

from autochip_lsp.simulators import project_copy as copying
from autochip_lsp.simulators.project_copy import project_copy

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Projects are copied only under POSIX")


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(copying, "_CLOCK_TICK_NS", -(10**9))
    root = tmp_path.resolve() / "chip"
    for n in range(120):
        (path := root / f"part{n % 3}" / f"{n}.v").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"// {n}")
    (root / "linked").symlink_to("part0")
    return root


def tree(folder):
    return {path.relative_to(folder): path.is_file() and path.read_text() for path in folder.rglob("*")}


def rewrite_keeping_its_time(path):
    status = path.stat()
    path.with_suffix(".new").write_text("// x")
    path.with_suffix(".new").replace(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def link_in_place_of(folder, target):
    shutil.rmtree(folder)
    folder.symlink_to(target)


CHANGES = {
    "edit": lambda root: (root / "part0/0.v").write_text("// edited"),
    "same time and size": lambda root: rewrite_keeping_its_time(root / "part0/0.v"),
    "new file": lambda root: (root / "part1/new.v").write_text(""),
    "removed file": lambda root: (root / "part0/0.v").unlink(),
    "removed folder": lambda root: shutil.rmtree(root / "part2"),
    "folder for a file": lambda root: ((root / "part0/0.v").unlink(), (root / "part0/0.v").mkdir()),
    "link for a folder": lambda root: link_in_place_of(root / "part2", root / "part1"),
}


@pytest.mark.parametrize("by_the_user", [True, False])
@pytest.mark.parametrize("change", CHANGES)
def test_a_copy_is_the_project_whatever_changed_since_the_last(root, change, by_the_user):
    with project_copy(root, {root / "part1/1.v": "// unsaved"}) as first:
        CHANGES[change](root if by_the_user else first.root)
        (first.scratch / "tmp" / "left").touch()
        (first.scratch / "results.xml").touch()
        (first.root / "sim_build").mkdir()
        untouched = (first.root / "part1/4.v").stat().st_ctime_ns
    before = tree(root)
    with project_copy(root, {}) as second:
        assert tree(second.root) == before == tree(root)
        assert sorted(path.name for path in second.scratch.iterdir()) == ["copy", "tmp"]
        assert not tree(second.scratch / "tmp")
        assert (second.root / "part1/4.v").stat().st_ctime_ns == untouched


def test_a_folder_that_was_swept_away_is_replaced(root):
    with project_copy(root, {}) as first:
        pass
    shutil.rmtree(first.scratch)
    with project_copy(root, {}) as second:
        assert tree(second.root) == tree(root)


def test_copies_in_use_are_apart_and_few_are_kept(root):
    def nested(count):
        with project_copy(root, {}) as copy:
            return [copy.scratch, *(nested(count - 1) if count else ())]

    folders = set(nested(5))
    assert (len(folders), sum(folder.exists() for folder in folders)) == (6, 4)
