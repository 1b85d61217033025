"""What a run records, what it keeps out, and what it does when it cannot."""

import errno
import gc
import zlib

import pytest
from mcap.reader import make_reader

from tests.bench import SIMULATED
from tests.tools.served import report
from tests.tools.taped import Taped
from trundle.hal.interfaces import RobotReading
from trundle.tools.labs.taped import CONFIGS
from trundle.tools.recording import recorder
from trundle.tools.recording.file import Reader
from trundle.tools.recording.messages import Checkpoint, Tick, encode
from trundle.tools.recording.secrets import Secrets


def test_a_long_recording_stays_within_its_limit_and_both_parts_replay(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(recorder, "CHECKPOINT_EVERY_TICKS", 100)
    monkeypatch.setattr("trundle.tools.recording.tape.HEADROOM_BYTES", 30_000)
    monkeypatch.setattr("trundle.tools.recording.tape.KEEP_EVERY_CHECKPOINTS", 2)
    limit_bytes = 600_000  # for each file, a checkpoint and some hundreds of ticks
    taped = Taped(tmp_path, limit_bytes=limit_bytes).work(2550).close()
    parts = [tmp_path / "run.previous.mcap", taped.path]
    assert sorted(tmp_path.iterdir()) == sorted(parts)
    assert sum(part.stat().st_size for part in parts) <= limit_bytes
    assert all(isinstance(next(iter(Reader(part))), Checkpoint) for part in parts)
    with taped.path.open("rb") as stream:  # or a viewer's timeline would begin at boot
        assert make_reader(stream).get_summary().statistics.message_start_time > 0
    replayed = [cli("replay", part, "--json").json for part in parts]
    assert replayed[1]["table_sha256"] == taped.table_sha256


def test_other_files_are_refused_and_never_overwritten(simulated, cli, tmp_path):
    cli("replay", "nothing.mcap").assert_refused("nothing.mcap")
    cli("replay", simulated).assert_refused("not a recording")
    cli("run", simulated, "--record", simulated).assert_refused(simulated)
    cli("run", simulated, "--record", "robot.flash").assert_refused("robot.flash")
    cli("run", simulated, "--record", "no/folder.mcap").assert_refused("folder.mcap")
    cli("run", simulated, "--record", "run.mcap", "--goto", "5000,1").assert_refused("outside the view")
    assert (list(tmp_path.iterdir()), simulated.read_text()) == ([simulated], SIMULATED)


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://admin:hunter2@camera.example/live",
        "rtsp://admin:a/b hunter2@x@camera.example/live",
        "rtsp://admin:hunter%32@camera.example/live",
        "http://camera.example/video?user=admin&pwd=hunter2",
        "rtsp://camera.example/user=admin&password=hunter2&channel=1",
        "admin:hunter2@camera.example/live",
    ],
)
def test_no_password_reaches_a_recording(tmp_path, source):
    data = {"camera": {"source": source, "password": "hunter3"}}
    taped = Taped(tmp_path, recorded=data).fail(f"{source} refused hunter3.").work(1100)
    taped.recorder.crashed(None, OSError(source, "or rtsp://elsewhere.example/hunter4"))
    taped.close()
    paths = list(tmp_path.glob("*.mcap"))
    assert len(paths) == 3
    for message in (message for path in paths for message in Reader(path)):
        text = zlib.decompress(message.controller) if isinstance(message, Checkpoint) else encode(message)
        assert b"hunter" not in text and b"admin" not in text


@pytest.mark.parametrize("kind", ["navigate", "team"])
def test_nor_does_one_that_a_checkpoint_remembers_from_the_end_of_some_work(tmp_path, cli, monkeypatch, kind):
    monkeypatch.setattr(recorder, "CHECKPOINT_EVERY_TICKS", 50)
    recorded = CONFIGS[kind] | {"camera": {"source": "rtsp://admin:hunter2@camera.example/live"}}
    taped = (
        Taped(tmp_path, kind, recorded=recorded).work(20).fail("The password hunter2 was refused.").work(100)
    )
    taped.recorder.crashed(None, OSError())
    checkpoint = next(iter(Reader(taped.close().fault_path)))
    plain = zlib.decompress(checkpoint.controller)
    assert b"was refused" in plain and b"hunter2" not in plain
    assert cli("replay", taped.fault_path, "--json").json["identical"]


def test_a_config_without_secrets_is_kept_as_it_is():
    data = {"job": "navigate", "robot": {"port": "/dev/ttyUSB0", "baud": 9600, "pins": [2, 3]}}
    assert Secrets(data).config == data


def test_the_last_seconds_are_kept_out_of_the_garbage_collectors_way(tmp_path):
    def held():
        gc.collect()
        return sum(type(it) is Tick for it in gc.get_objects())

    before, taped = held(), Taped(tmp_path).work(200)
    taped.recorder.catch_up()
    assert held() - before <= recorder.WRITE_EVERY_TICKS
    taped.fail("The cat sat on it.").close()
    assert sum(isinstance(it, Tick) for it in Reader(taped.fault_path)) == 201


def test_a_drivers_own_kind_of_reading_is_kept_for_a_fault_too(tmp_path):
    class Own(RobotReading):
        pass

    taped = Taped(tmp_path)
    poll = taped.loop._robot.poll
    taped.loop._robot.poll = lambda now_s: Own(*poll(now_s))
    taped.work(20).fail("The cat sat on it.").close()
    assert sum(isinstance(it, Tick) and bool(it.inputs.robot) for it in Reader(taped.fault_path)) == 21


def test_a_job_that_cannot_be_copied_still_leaves_its_last_seconds(tmp_path, cli, caplog):
    taped = Taped(tmp_path)
    taped.job.hook = lambda: None
    taped.work(1100).fail("The cat sat on it.").close()
    assert caplog.text.count("not replay") == 1
    assert list(Reader(taped.fault_path))[-2].fault == "The cat sat on it."
    cli("replay", taped.fault_path).assert_refused("cannot be replayed")


def test_a_full_disk_ends_the_recording_and_not_the_run(simulated, cli, monkeypatch):
    def full(writer):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("trundle.tools.recording.mcap_writer.McapWriter.flush", full)
    ran = cli("run", simulated, "--record", "run.mcap", "--for", 1, "--json")
    assert (ran.code, report(ran)["fault"]) == (1, None)
    assert report(ran)["ticks"] > 25 and "No space" in ran.err.splitlines()[-1]
