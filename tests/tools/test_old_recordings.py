"""Recordings that were made before the controller changed."""

import zlib
from pathlib import Path

import msgspec
import pytest

from tests.tools.served import report
from tests.tools.taped import Taped
from trundle.tools.recording import file, recorder
from trundle.tools.recording.messages import Checkpoint

FAULT = "The cat sat on it."
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def last_seconds(tmp_path_factory):
    """The messages of a fault's recording: a checkpoint, and ticks 50 to 120."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder, "CHECKPOINT_EVERY_TICKS", 50)
        taped = Taped(tmp_path_factory.mktemp("old")).work(120).fail(FAULT).close()
    return list(file.Reader(taped.fault_path))


@pytest.fixture
def replay_older(last_seconds, cli, tmp_path, monkeypatch):
    """Replays it as if made by other code, in which the node of each instance of one class was different."""

    def replay(class_name, change):
        def walk(node):
            if isinstance(node, list) and len(node) == 4 and str(node[2]).endswith(f":{class_name}"):
                change(node)
                changed.append(node)
            for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
                walk(child)

        nodes, changed = msgspec.msgpack.decode(zlib.decompress(last_seconds[0].controller)), []
        walk(nodes)
        assert changed
        with monkeypatch.context() as patch:
            patch.setattr(file, "controller_sha256", lambda: "older")
            writer = file.Writer(tmp_path / "old.mcap")
        writer.write([Checkpoint(zlib.compress(msgspec.msgpack.encode(nodes))), *last_seconds[1:]])
        writer.close()
        replayed = cli("replay", "old.mcap", "--json")
        assert (report(replayed)["fault"], report(replayed)["recorded_ticks"]) == (FAULT, 71)
        return replayed

    return replay


def without(name):
    return lambda node: node[3].pop(name)


def by_position(count):
    def change(node):
        node[1], node[3] = "record", [*node[3].values(), 0][:count]

    return change


@pytest.mark.parametrize(
    ("class_name", "change"),
    [
        ("View", lambda node: node[3].update(smell=1.0)),
        ("RobotReading", lambda node: node[3].update(smell=1.0)),
        ("Controller", lambda node: node[3].update(smell=1.0)),
        ("Limits", without("docking_s")),
        ("RobotReading", without("lifted")),
        ("RobotReading", by_position(2)),
    ],
)
def test_fields_that_were_lost_or_gained_with_a_default_do_not_matter(replay_older, class_name, change):
    assert replay_older(class_name, change).json["identical"]


@pytest.mark.parametrize(
    ("class_name", "change", "why"),
    [
        ("View", without("width_px"), "View has gained width_px"),
        ("RobotReading", without("at_s"), "at_s"),
        ("RobotReading", by_position(99), "RobotReading has lost a field"),
        ("Controller", without("_stale_s"), "no attribute '_stale_s'"),
        ("View", lambda node: node.__setitem__(2, "trundle.controller.gone:View"), "gone"),
    ],
)
def test_any_other_change_is_named_and_the_file_is_still_read_whole(replay_older, class_name, change, why):
    replayed = replay_older(class_name, change)
    assert (replayed.code, report(replayed)["first_difference"]) == (1, 50)
    assert why in replayed.err and "The controller has changed since" in replayed.err


@pytest.mark.parametrize("job", ["navigate", "sweep"])
def test_a_faults_recording_from_the_first_release_is_read_whole(cli, job):
    replayed = cli("replay", STORED / f"{job}-v1.fault.mcap", "--json")
    assert (report(replayed)["fault"], report(replayed)["recorded_ticks"]) == ("The end.", 501)
    assert replayed.code == 0 or "The controller has changed since Trundle 0.1.0" in replayed.err
