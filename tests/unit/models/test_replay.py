"""Recorded replies."""

import gzip
import json

import pytest

from autochip_lsp.errors import SetupError
from autochip_lsp.models import Message, ProviderError, Request, ladder, read_replies
from autochip_lsp.settings import Settings


def line(task, depth, index, text, **more):
    return json.dumps({"task": task, "depth": depth, "index": index, "text": text, **more}, ensure_ascii=False) + "\n"


LINES = (
    line("and", 1, 0, "b\u2028", rank=1, model="m") + "\n" + line("and", 0, 0, "a", model="m") + line("or", 0, 0, "c")
)


def request(depth, index):
    return Request((Message("user", "An AND gate."),), 100, depth, index)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "replies.jsonl").write_bytes(LINES.encode())
    return tmp_path / "replies.jsonl"


@pytest.mark.parametrize(
    "data",
    [LINES.encode(), gzip.compress(LINES.encode()), LINES.replace("\n", "\r\n").encode("utf-16")],
    ids=["plain", "gzip", "utf-16"],
)
def test_reading(path, data):
    path.write_bytes(data)
    recording = read_replies(path)
    assert recording.tasks == ("and", "or") and recording.entries("xor") == ()
    assert [(entry.text, entry.rank) for entry in recording.entries("and")] == [("a", None), ("b\u2028", 1.0)]


async def test_a_reply_is_found_by_its_place_and_costs_nothing(path):
    model = read_replies(path).model("and")
    reply = await model.complete(request(1, 0))
    assert (model.name, model.host, reply.text, reply.usage.estimated) == ("replay:m", "", "b\u2028", True)
    assert model.cost(reply.usage) == model.worst_case(request(1, 0)) == 0
    with pytest.raises(ProviderError) as caught:
        await model.complete(request(1, 1))
    assert (caught.value.kind, caught.value.fatal) == ("no-reply", False)


async def test_a_recording_can_be_named_as_the_model(path):
    (rung,) = ladder(Settings(model=f"replay:{path}#or", local_only=True))
    assert (await rung.model.complete(request(0, 0))).text == "c"
    with pytest.raises(SetupError, match="FILE#TASK"):
        ladder(Settings(model=f"replay:{path}"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "holds no replies"),
        ((LINES + '{"task": "cut sh').encode(), "Line 5 .* is not a recorded reply"),
        (line("and", "0", 0, "a").encode(), "Line 1"),
        (line("and", 0, 0, None).encode(), "Line 1"),
        ((LINES + LINES).encode(), "Line 5 .* repeats depth 1, index 0 of and"),
        (gzip.compress(LINES.encode())[:-20], "damaged"),
    ],
    ids=["empty", "cut", "depth", "text", "twice", "gzip"],
)
def test_a_bad_file(path, data, message):
    path.write_bytes(data)
    with pytest.raises(SetupError, match=message):
        read_replies(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(SetupError, match="Check the path"):
        read_replies(tmp_path / "none.jsonl")
