"""Other random streams for a testbench, without editing it."""

from autochip_lsp.design.project import Project
from autochip_lsp.simulators.simulator import Monitor

FRESH_STREAMS = (5_003, 10_007)
"""Far enough from the stock stream, and from each other, that an ordinary testbench's draws do not overlap.
No farther, since the way there takes about a microsecond a draw."""


def shifted(project: Project, stream: int) -> Monitor:
    """Return a root module that takes this many numbers from `$random` and `$urandom` at time 0.

    Stream 0 is the default one.
    """
    if not stream:
        return Monitor()
    # The draws take longer than most testbenches do, so a generator that no file names is left alone.
    named = [name for name in ("$random", "$urandom") if any(name in text for text in project.texts.values())]
    text = f"""module autochip_stream;
        integer drawn;
        initial repeat ({stream}) begin {" ".join(f"drawn = {name};" for name in named)} end
        endmodule"""
    return Monitor(text, ("autochip_stream",))


def seed_of(stream: int) -> int:
    """Return the seed with which `$random(seed)` goes on as `$random` does on that stream, by IEEE 1364's generator."""
    seed = 0
    for _ in range(stream):
        seed = (69069 * (seed or 259341593) + 1) % 2**32
    return seed - 2**32 * (seed >= 2**31)
