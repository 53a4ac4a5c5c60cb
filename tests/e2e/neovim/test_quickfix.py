"""`:AutoChip tests`."""

from support.gates import WRONG_AND, gates
from support.neovim import with_plugin


def test_the_quickfix_list_leads_to_the_suspect(neovim, folder):
    gates(folder, WRONG_AND)
    neovim("tests.lua", with_plugin())
