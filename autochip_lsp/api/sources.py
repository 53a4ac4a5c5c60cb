"""The user's files, as front ends may see them: reading designs and opening projects. Nothing here runs a tool."""

from autochip_lsp.design.design_file import Design, choose_design, is_testbench, read_designs
from autochip_lsp.design.directives import SUMMARIES, TAKE_FILES, TAKE_FOLDERS
from autochip_lsp.design.file_lists import path_arguments
from autochip_lsp.design.find_tests import testbench_folders
from autochip_lsp.design.index import forget_listings
from autochip_lsp.design.project import Project
from autochip_lsp.design.prose import as_comment, commented
from autochip_lsp.design.selection import Selection, select_lines
from autochip_lsp.design.snapshot import snapshot
from autochip_lsp.design.target import open_project, open_tests
from autochip_lsp.design.workspace import (
    HEADER_SUFFIXES,
    SKIPPED_FOLDERS,
    SOURCE_SUFFIXES,
    Workspace,
    canonical,
    workspace_for,
)
from autochip_lsp.verilog.scanner import without_comments

__all__ = [
    "HEADER_SUFFIXES",
    "SKIPPED_FOLDERS",
    "SOURCE_SUFFIXES",
    "SUMMARIES",
    "TAKE_FILES",
    "TAKE_FOLDERS",
    "Design",
    "Project",
    "Selection",
    "Workspace",
    "as_comment",
    "canonical",
    "choose_design",
    "commented",
    "forget_listings",
    "is_testbench",
    "open_project",
    "open_tests",
    "path_arguments",
    "read_designs",
    "select_lines",
    "snapshot",
    "testbench_folders",
    "without_comments",
    "workspace_for",
]
