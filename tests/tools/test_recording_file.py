"""The file: its index, its fields, and what is left of it after damage."""

import collections
import io
import itertools
import json
import math
import tempfile
import tracemalloc

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.stream_reader import StreamReader
from mcap.writer import Writer as LibraryWriter

from tests.tools.taped import Taped, rewrite
from trundle.controller.core.controller import Inputs
from trundle.controller.missions.navigate.orders import Goto
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Frame, RobotReading, Sighting, Surroundings
from trundle.tools.recording.file import Reader
from trundle.tools.recording.mcap_writer import McapWriter
from trundle.tools.recording.messages import Tick, decode, encode


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    """The bytes of a recording of 200 ticks."""
    return Taped(tmp_path_factory.mktemp("short")).work(200).close().path.read_bytes()


def test_a_reader_can_begin_at_any_time(short, tmp_path):
    (tmp_path / "run.mcap").write_bytes(short)
    later = Reader(tmp_path / "run.mcap", since_s=2.51)
    assert [it.number for it in later if isinstance(it, Tick)] == list(range(126, 200))


def test_any_mcap_reader_finds_plain_json(short, tmp_path):
    (tmp_path / "run.mcap").write_bytes(short)
    with (tmp_path / "run.mcap").open("rb") as stream:
        messages = make_reader(stream).iter_messages(topics=["/tick"])
        ticks = [json.loads(message.data, parse_constant=pytest.fail) for _, _, message in messages]
    assert [tick["number"] for tick in ticks] == list(range(200))
    assert any(tick["drive"]["speed_m_s"] or tick["drive"]["turn_rad_s"] for tick in ticks)


def test_the_index_leads_to_every_message(short):
    summary = make_reader(io.BytesIO(short)).get_summary()
    found = collections.Counter()
    for index in summary.chunk_indexes:
        chunk, *listings = itertools.islice(
            records_at(short, index.chunk_start_offset), 1 + len(index.message_index_offsets)
        )
        plain = zstandard.decompress(chunk.data)
        for listing, offset in zip(listings, index.message_index_offsets.values(), strict=True):
            assert next(records_at(short, offset)) == listing
            for time_ns, at in listing.records:
                message = next(records_at(plain, at))
                assert (message.channel_id, message.log_time) == (listing.channel_id, time_ns)
                assert index.message_start_time <= time_ns <= index.message_end_time
                found[message.channel_id] += 1
    assert found == summary.statistics.channel_message_counts and 200 in found.values()


def records_at(data, offset):
    return StreamReader(io.BytesIO(data[offset:]), skip_magic=True, emit_chunks=True).records


def test_the_index_takes_no_memory(tmp_path):
    with (tmp_path / "long.mcap").open("wb") as file, tempfile.TemporaryFile() as spool:
        writer = McapWriter(file, spool, "", "", {})
        channel = writer.add_channel("/tick", "", b"{}")
        tracemalloc.start()
        for time_ns in range(4000):
            writer.add_message(channel, time_ns, b"{}")
            writer.flush()
        writer.finish()
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak_bytes < spool.tell() * 0.75


@pytest.mark.parametrize("ending", [None, b"", bytes(5000)], ids=["whole", "cut", "zeros"])
def test_inspect_says_what_happened_and_shows_any_moment(tmp_path, cli, ending):
    path = Taped(tmp_path).work(60).fail("The cat sat on it.").work(139).close().path
    if ending is not None:  # the power is cut in the chunk that holds ticks 175 to 199
        path.write_bytes(path.read_bytes()[: Reader(path).chunks()[-2].offset + 100] + ending)
    found, ticks = cli("inspect", path, "--json").json, 200 if ending is None else 175
    assert (found["job"], found["ticks"], found["fault"]) == ("navigate", ticks, "The cat sat on it.")
    assert found["complete"] == (ending is None) and {"/tick", "/pose"} < {*found["topics"]}
    assert "/crash" not in found["topics"]
    assert cli("replay", path, "--json").json["ticks"] == ticks
    moment = cli("inspect", path, "--at", 2.99, "--json").json
    assert (moment["number"], moment["state"], moment["inputs"]["now_s"]) == (
        150,
        "fault",
        pytest.approx(3.0),
    )
    assert "\ninputs.now_s " in cli("inspect", path, "--at", 1).out
    cli("inspect", path, "--at", 9).assert_refused(f"ends after {(ticks - 1) / 50}")


@pytest.mark.parametrize("options", [{"use_chunking": False}, {"chunk_size": 20_000}])
def test_one_that_another_tool_has_rewritten_still_replays(short, cli, options):
    source, channels = make_reader(io.BytesIO(short)), {}
    (writer := LibraryWriter("copy.mcap", **options)).start()
    writer.add_metadata("trundle", next(source.iter_metadata()).metadata)
    for _, channel, message in source.iter_messages():
        channels[channel.id] = channels.get(channel.id) or writer.register_channel(channel.topic, "json", 0)
        writer.add_message(channels[channel.id], message.log_time, message.data, message.log_time)
    writer.finish()
    assert cli("replay", "copy.mcap", "--json").json["ticks"] == 200
    assert cli("inspect", "copy.mcap", "--json").json["ticks"] == 200


@given(data=st.data())
def test_a_cut_file_gives_its_first_messages_and_a_damaged_one_no_wrong_ones(short, tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "hurt.mcap"
    at = data.draw(st.integers(8, 400) | st.integers(len(short) - 12_000, len(short) - 1))
    path.write_bytes(short)
    whole = list(Reader(path))
    path.write_bytes(short[:at])
    reader = Reader(path)
    read = list(reader)
    assert (read, reader.complete) == (whole[: len(read)], False)
    path.write_bytes(short[:at] + bytes([short[at] ^ 1 << data.draw(st.integers(0, 7))]) + short[at + 1 :])
    try:
        read = list(reader := Reader(path))
    except BadInput:
        return
    assert read == (whole if reader.complete else whole[: len(read)])


def test_a_whole_file_with_a_field_of_the_wrong_kind_is_refused(short, tmp_path, cli):
    (tmp_path / "run.mcap").write_bytes(short)
    rewrite(tmp_path / "run.mcap", lambda it: it._replace(crash=1) if isinstance(it, Tick) else it)
    cli("replay", "run.mcap").assert_refused("run.mcap is damaged")


def test_every_kind_of_reading_comes_back_as_it_was():
    around = Surroundings((True, False), (math.inf, 0.1 + 0.2, -0.0), (1, 2), (False,))
    frame = Frame(1e-320, 316, 208, Sighting(3, 4.0, -math.inf))
    inputs = Inputs(1.5, (Goto("me", (1.0, 2.0)),), RobotReading(1.0, None, around), frame, ("é",))
    assert repr(decode("/tick", encode(Tick(0, inputs)))) == repr(Tick(0, inputs))


def test_fields_and_topics_may_come_and_go():
    old = b'{"number": 3, "inputs": {"now_s": 1.0, "robot": {"at_s": 0.5, "smell": 4}}, "mood": []}'
    assert decode("/tick", old) == Tick(3, Inputs(1.0, robot=RobotReading(0.5)))
    assert decode("/gossip", b"?") is None
