"""Recording and replay."""

import errno
import gc
import json
import math
import zlib
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader

from tests.bench import SIMULATED
from tests.navigate.test_rooms import WALL, Room
from tests.processes import finish, wait_for
from tests.tools.served import report, status, wait_for_state
from tests.tools.taped import Taped
from trundle.controller.core.controller import Inputs
from trundle.controller.core.states import State
from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.missions.navigate.orders import Goto, Survey
from trundle.controller.missions.network.node import Node
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Frame, RobotReading, Sighting, Surroundings
from trundle.sim.network.building import Building
from trundle.sim.network.installation import Installation
from trundle.tools.missions import MISSIONS
from trundle.tools.recording import checkpoint, file, recorder
from trundle.tools.recording.messages import Checkpoint, Start, TableHash, Tick, decode, encode
from trundle.tools.recording.secrets import Secrets
from trundle.tools.store.policies import factory_policy, write_policy

TARGET = "420,240"


def rewrite(path, change):
    messages = list(file.Reader(path))
    writer = file.Writer(path)
    writer.write(map(change, messages))
    writer.close()


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    """The bytes of a recording of 200 ticks."""
    return Taped(tmp_path_factory.mktemp("short")).work(200).close().path.read_bytes()


@pytest.mark.parametrize("job", MISSIONS)
def test_a_run_and_the_last_seconds_before_its_fault_replay_exactly(tmp_path, cli, job):
    taped = Taped(tmp_path, job).work(2100).fail("The cat sat on it.").close()
    assert sum(isinstance(it, Tick) and it.drive.speed_m_s > 0 for it in file.Reader(taped.fault_path)) > 50
    for path, ticks in [(taped.path, 2101), (taped.fault_path, 601)]:
        replayed = cli("replay", path, "--json").json
        assert (replayed["identical"], replayed["ticks"], replayed["complete"]) == (True, ticks, True)
        assert (replayed["table_sha256"], replayed["fault"]) == (taped.table_sha256, "The cat sat on it.")


def test_what_was_known_of_the_site_is_replayed_too(tmp_path, cli):
    site = Taped(tmp_path).work(1500).close().job.snapshot()[1]
    path = Taped(tmp_path, site=site).work(600).close().path
    assert cli("replay", path).code == 0
    rewrite(path, lambda it: it._replace(site={}) if isinstance(it, Start) else it)
    assert cli("replay", path).code == 1


def nudge(message):
    if isinstance(message, Tick) and message.number == 77:
        speed_m_s = math.nextafter(message.drive.speed_m_s, 1)
        return message._replace(drive=message.drive._replace(speed_m_s=speed_m_s))
    return message


@pytest.mark.parametrize(
    "change, tick, word",
    [
        (nudge, 77, "command's speed_m_s"),
        (lambda it: TableHash("0") if isinstance(it, TableHash) else it, 199, "table"),
    ],
)
def test_the_first_difference_is_named(short, tmp_path, cli, change, tick, word):
    (tmp_path / "run.mcap").write_bytes(short)
    rewrite(tmp_path / "run.mcap", change)
    replayed = cli("replay", "run.mcap", "--json")
    assert (replayed.code, report(replayed)["first_difference"]) == (1, tick)
    assert f"tick {tick} differs: the {word}" in replayed.err and "code is the same" in replayed.err
    assert (report(replayed)["ticks"], report(replayed)["recorded_ticks"]) == (tick + 1, 200)


def test_a_reader_can_begin_at_any_time(short, tmp_path):
    (tmp_path / "run.mcap").write_bytes(short)
    later = file.Reader(tmp_path / "run.mcap", since_s=2.51)
    assert [it.number for it in later if isinstance(it, Tick)] == list(range(126, 200))


def test_a_long_recording_stays_within_its_limit_and_both_parts_replay(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(recorder, "CHECKPOINT_EVERY_TICKS", 100)
    monkeypatch.setattr(recorder, "HEADROOM_BYTES", 30_000)
    sample = (
        Taped(tmp_path).work(3050).fail("Enough.").close().fault_path
    )  # a full checkpoint, and some ticks
    limit_bytes = 2 * (sample.stat().st_size + 50_000)
    sample.unlink()
    taped = Taped(tmp_path, limit_bytes=limit_bytes).work(4050).close()
    parts = [tmp_path / "run.previous.mcap", taped.path]
    assert sorted(tmp_path.iterdir()) == sorted(parts)
    assert sum(part.stat().st_size for part in parts) <= limit_bytes
    assert all(isinstance(next(iter(file.Reader(part))), Checkpoint) for part in parts)
    replayed = [cli("replay", part, "--json").json for part in parts]
    assert replayed[1]["table_sha256"] == taped.table_sha256


def test_any_mcap_reader_finds_plain_json(short, tmp_path):
    (tmp_path / "run.mcap").write_bytes(short)
    with (tmp_path / "run.mcap").open("rb") as stream:
        messages = make_reader(stream).iter_messages(topics=["/tick"])
        ticks = [json.loads(message.data, parse_constant=pytest.fail) for _, _, message in messages]
    assert [tick["number"] for tick in ticks] == list(range(200))
    assert any(tick["drive"]["speed_m_s"] or tick["drive"]["turn_rad_s"] for tick in ticks)


@given(data=st.data())
def test_a_cut_file_gives_its_first_messages_and_a_damaged_one_no_wrong_ones(short, tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "hurt.mcap"
    at = data.draw(st.integers(8, 400) | st.integers(len(short) - 12_000, len(short) - 1))
    path.write_bytes(short)
    whole = list(file.Reader(path))
    path.write_bytes(short[:at])
    reader = file.Reader(path)
    read = list(reader)
    assert (read, reader.complete) == (whole[: len(read)], False)
    path.write_bytes(short[:at] + bytes([short[at] ^ 1 << data.draw(st.integers(0, 7))]) + short[at + 1 :])
    try:
        read = list(reader := file.Reader(path))
    except BadInput:
        return
    assert read == (whole if reader.complete else whole[: len(read)])


def test_a_whole_file_with_a_field_of_the_wrong_kind_is_refused(short, tmp_path, cli):
    (tmp_path / "run.mcap").write_bytes(short)
    rewrite(tmp_path / "run.mcap", lambda it: it._replace(crash=1) if isinstance(it, Tick) else it)
    cli("replay", "run.mcap").assert_refused("run.mcap is damaged")


def test_other_files_are_refused_and_never_overwritten(simulated, cli, tmp_path):
    cli("replay", "nothing.mcap").assert_refused("nothing.mcap")
    cli("replay", simulated).assert_refused("not a recording")
    cli("run", simulated, "--record", simulated).assert_refused(simulated)
    cli("run", simulated, "--record", "robot.flash").assert_refused("robot.flash")
    cli("run", simulated, "--record", "no/folder.mcap").assert_refused("folder.mcap")
    cli("run", simulated, "--record", "run.mcap", "--goto", "5000,1").assert_refused("outside the view")
    assert (list(tmp_path.iterdir()), simulated.read_text()) == ([simulated], SIMULATED)


def test_every_kind_of_reading_comes_back_as_it_was():
    around = Surroundings((True, False), (math.inf, 0.1 + 0.2, -0.0), (1, 2), (False,))
    frame = Frame(1e-320, 316, 208, Sighting(3, 4.0, -math.inf))
    inputs = Inputs(1.5, (Goto("me", (1.0, 2.0)),), RobotReading(1.0, None, around), frame, ("é",))
    assert repr(decode("/tick", encode(Tick(0, inputs)))) == repr(Tick(0, inputs))


def test_fields_and_topics_may_come_and_go():
    old = b'{"number": 3, "inputs": {"now_s": 1.0, "robot": {"at_s": 0.5, "smell": 4}}, "mood": []}'
    assert decode("/tick", old) == Tick(3, Inputs(1.0, robot=RobotReading(0.5)))
    assert decode("/gossip", b"?") is None


def test_a_recording_of_the_first_format_still_opens():
    reader = file.Reader(Path(__file__).with_name("version-1.mcap"))
    start, *ticks, table = reader
    assert (start.config["job"], len(ticks), len(table.sha256), reader.complete) == ("navigate", 30, 64, True)
    assert [order.point for tick in ticks for order in tick.inputs.orders] == [(320.0, 380.0)]
    assert any(tick.inputs.frame and tick.inputs.frame.sighting for tick in ticks)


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
    taped = Taped(tmp_path, data=data).fail(f"{source} refused hunter3.").work(1100)
    taped.recorder.crashed(None, OSError(source, "or rtsp://elsewhere.example/hunter4"))
    taped.close()
    paths = list(tmp_path.glob("*.mcap"))
    assert len(paths) == 3
    for message in (message for path in paths for message in file.Reader(path)):
        text = zlib.decompress(message.controller) if isinstance(message, Checkpoint) else encode(message)
        assert b"hunter" not in text and b"admin" not in text


def test_a_config_without_secrets_is_kept_as_it_is():
    data = {"job": "navigate", "robot": {"port": "/dev/ttyUSB0", "baud": 9600, "pins": [2, 3]}}
    assert Secrets(data).config == data


def test_a_checkpoint_keeps_its_kind_and_what_was_shared():
    grid = np.zeros((4, 4), np.int16)
    fields = {"grid": grid, "same": grid, "corner": grid[2:, ::-1], "rng": np.random.default_rng(1)}
    node = object.__new__(Node)
    vars(node).update(fields)
    copy = checkpoint.restore(checkpoint.pack(checkpoint.capture(node)))
    assert type(copy) is Node
    copy.corner[0, 0] = 9
    assert (copy.grid[2, 3], copy.same is copy.grid, grid.any()) == (9, True, False)
    assert copy.rng.random() == fields["rng"].random()


def test_a_checkpoint_from_any_moment_of_a_detour_drives_on_the_same():
    room = Room(keep_outs=(tuple(WALL),))
    room.simulator._rng = np.random.default_rng(2)  # it shares the job's, which a real world does not
    controller = room.loop.controller
    assert room.order("goto", (400.0, 100.0)) is None
    while controller.state is State.RUNNING:
        twin = checkpoint.restore(checkpoint.pack(checkpoint.capture(controller)))
        for _ in range(97):
            inputs, outputs = room.loop.step()
            assert twin.tick(inputs) == outputs
        assert twin.mission.snapshot()[0].table_sha256() == controller.mission.snapshot()[0].table_sha256()
    assert math.dist(room.at, (400, 100)) < 10


def test_a_checkpoint_of_either_kind_of_network_node_goes_on_the_same():
    rng = np.random.default_rng(0)
    site = Installation(Building(2, rng), factory_policy("navigate"), rng)
    site.tick(Survey("the test"))
    for _ in range(4):
        site.wait(6)
        for loop in [site.loop, *(loop for _, loop in site.loops.values())]:
            twin = checkpoint.restore(checkpoint.pack(checkpoint.capture(loop.controller)))
            inputs, outputs = loop.tick()
            assert twin.tick(inputs).mail == outputs.mail
            assert twin.status() == loop.controller.status()


def test_the_last_seconds_are_kept_out_of_the_garbage_collectors_way(tmp_path):
    def held():
        gc.collect()
        return sum(type(it) is Tick for it in gc.get_objects())

    before, taped = held(), Taped(tmp_path).work(200)
    assert held() - before <= recorder.WRITE_EVERY_TICKS
    taped.fail("The cat sat on it.").close()
    assert sum(isinstance(it, Tick) for it in file.Reader(taped.fault_path)) == 201


def test_a_drivers_own_kind_of_reading_is_kept_for_a_fault_too(tmp_path):
    class Own(RobotReading):
        pass

    taped = Taped(tmp_path)
    poll = taped.loop._robot.poll
    taped.loop._robot.poll = lambda now_s: Own(*poll(now_s))
    taped.work(20).fail("The cat sat on it.").close()
    assert sum(isinstance(it, Tick) and bool(it.inputs.robot) for it in file.Reader(taped.fault_path)) == 21


def test_a_job_that_cannot_be_copied_still_leaves_its_last_seconds(tmp_path, cli, caplog):
    taped = Taped(tmp_path)
    taped.job.hook = lambda: None
    taped.work(1100).fail("The cat sat on it.").close()
    assert caplog.text.count("not replay") == 1
    assert list(file.Reader(taped.fault_path))[-2].fault == "The cat sat on it."
    cli("replay", taped.fault_path).assert_refused("cannot be replayed")


@pytest.mark.parametrize(
    "node",
    [
        ["name", "os:getcwd"],
        ["object", "trundle.controller.core.states:Machine", {}],
        ["struct", "trundle.controller.core.states:diagram", {}],
        ["array", "O", [1], bytes(8)],
    ],
)
def test_a_checkpoint_can_name_only_parts_of_a_controller(tmp_path, cli, node):
    nodes = [0, "object", "trundle.controller.core.controller:Controller", {"job": [1, *node]}]
    packed = zlib.compress(msgspec.msgpack.encode(nodes))
    with pytest.raises((ValueError, TypeError)):
        checkpoint.restore(packed)
    writer = file.Writer(tmp_path / "odd.mcap")
    writer.write([Checkpoint(packed)])
    writer.close()
    cli("replay", "odd.mcap").assert_refused("cannot restore")


def test_a_full_disk_ends_the_recording_and_not_the_run(simulated, cli, monkeypatch):
    def full(writer):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("mcap.writer.Writer.flush", full)
    ran = cli("run", simulated, "--record", "run.mcap", "--for", 1, "--json")
    assert (ran.code, report(ran)["fault"]) == (1, None)
    assert report(ran)["ticks"] > 25 and "No space" in ran.err.splitlines()[-1]


def test_a_crash_leaves_a_recording_that_crashes_the_same_way(simulated, cli, monkeypatch):
    step = Navigate.step
    monkeypatch.setattr(Navigate, "step", lambda job, senses: 1 / 0)
    ran = cli("run", simulated, "--goto", TARGET, "--json")
    assert ran.code == 1 and report(ran)["fault_recording"] in ran.err
    replayed = cli("replay", "robot.fault.mcap", "--json").json
    assert replayed["identical"] and "ZeroDivisionError" in replayed["crash"]
    monkeypatch.setattr(Navigate, "step", step)
    assert "the replay did not" in cli("replay", "robot.fault.mcap").err


def test_a_real_run_replays_across_a_change_of_policy_and_after_a_kill(serve, processes, cli, tmp_path):
    config = serve().path
    policy = factory_policy("navigate").copy()
    policy.table[:] = policy.table[:, ::-1]
    write_policy(tmp_path / "other.policy", policy)
    running = processes.start("run", config, "--record", "run.mcap", "--json")
    wait_for_state(config, "idle")
    assert cli("flash", "other.policy", "robot.flash").code == 0
    assert "Now using" in wait_for(
        lambda: "Now" in (line := running.stderr.readline()) and line, "the change"
    )
    ticks = cli("send", config, "goto", "250,150", "--json").json["ticks"]
    wait_for(lambda: status(config)["ticks"] > ticks + 60, "some driving")
    running.terminate()
    ran = finish(running)[1]
    replayed = cli("replay", "run.mcap", "--json").json
    assert (replayed["ticks"], replayed["complete"]) == (ran["ticks"], True)
    assert replayed["table_sha256"] == cli("inspect", "robot.flash", "--json").json["table_sha256"]

    running = processes.start("run", config, "--record", "run.mcap", "--goto", "250,150")
    wait_for(lambda: status(config).get("ticks", 0) > 75, "some driving")
    running.kill()
    running.wait()
    killed = cli("replay", "run.mcap", "--json").json
    assert killed["ticks"] >= 25 and not killed["complete"]
    assert cli("replay", "run.previous.mcap", "--json").json == replayed
