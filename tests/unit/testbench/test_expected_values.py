"""Reading an expected value from a testbench's message."""

import pytest

from autochip_lsp.testbench.log.expected_values import expected_in


@pytest.mark.parametrize(
    ("written", "value"),
    [("0x1f", "00011111"), ("8'h1f", "00011111"), ("0x8'h1f", "00011111"), ("0x128'hd41d8cd98f", None)],
)
def test_a_literal_is_read_whole(written, value):
    assert expected_in([f"Wrong. Expected {written}, got 0x00"], {"y": "00000000"}).get("y") == value
