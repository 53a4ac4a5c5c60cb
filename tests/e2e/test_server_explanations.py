"""What an editor shows of a failure that takes a while to explain, and of a guess."""

from lsprotocol import types
from support.lsp_client import editor
from support.projects import bench_of, write

SPARE = "".join(f"  localparam UNUSED{number} = {number};\n" for number in range(250))
CHAIN = """module chain(input [3:0] a, output [3:0] y);
  wire [3:0] first = a + 4'd1;
  wire [3:0] second = first + 4'd1;
  wire [3:0] third = second - 4'd1;
  assign y = third + 4'd1;
{spare}endmodule
"""


async def test_the_verdict_on_a_large_design_comes_before_its_suspects(tmp_path):
    path = write(tmp_path, {"chain.v": CHAIN.format(spare=SPARE), "chain_tb.v": bench_of("chain")})
    async with editor(tmp_path) as session:
        uri = session.open(path)
        await session.settled()
        published = [one.diagnostics for one in session.published if one.uri == uri]
    failing = [{one.code for one in shown} for shown in published if any(one.code == "mismatch" for one in shown)]
    assert "suspect" not in failing[0]
    assert "suspect" in failing[-1]


async def test_a_fix_corrects_the_suspects(tmp_path):
    path = write(tmp_path, {"chain.v": CHAIN.format(spare=""), "chain_tb.v": bench_of("chain")})
    async with editor(tmp_path) as session:
        uri = session.open(path)
        await session.settled()
        errors = [one for one in session.diagnostics(uri) if one.severity == types.DiagnosticSeverity.Error]
        assert [one.range.start.line for one in errors] == [0]
        await session.command("run", uri)
        await session.until(lambda: any("with 7" in one.message for one in session.diagnostics(uri)))
