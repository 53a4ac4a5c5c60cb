"""A root module that shows from outside whether simulated time moves, so that no signal has to interrupt `vvp`.

It appends a byte to a file each time that simulated time has grown by a 32nd. It reads and writes nothing of the
user's, so their processes keep their order.
"""

import re
from pathlib import Path

from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet

FILE = "autochip.beat"
OFF = "+autochip_no_heartbeat"
MONITOR = Monitor(
    f"""module autochip_heartbeat;
    integer file;
    initial if (!$test$plusargs("{OFF[1:]}")) begin
        file = $fopen("{FILE}", "w");
        while ($time < 64'd1_000_000_000_000_000) begin
            `ifdef AUTOCHIP_ON_BEAT
            `AUTOCHIP_ON_BEAT
            `endif
            $fwrite(file, "."); $fflush;
            #(($time >> 5) + 64'd1);
        end
        $fwrite(file, "!"); $fflush;
    end
    endmodule""",
    ("autochip_heartbeat",),
)
"""Another monitor may define the macro `AUTOCHIP_ON_BEAT` as a statement to run at each beat."""


def moved_the_end(folder: Path, files: FileSet) -> bool:
    """Return True if the beats outlasted every other event, and a `final` block may have read that later time."""
    beats = folder / FILE
    if not (beats.is_file() and beats.read_bytes().endswith(b"!")):
        return False
    return any(
        "final" in scanner.words(text) and re.search(r"\$(?:real|s)?time\b", text) for text in files.texts.values()
    )
