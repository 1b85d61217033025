"""flash, inspect, export and rollback."""

import dataclasses
import errno
import lzma
from pathlib import Path

import pytest

from trundle.controller.missions.navigate.methods import blank_policy
from trundle.controller.missions.navigate.mission import SITE_KEY
from trundle.controller.store.policy import encode_policy
from trundle.controller.store.slots import IMAGE_BYTES
from trundle.controller.world.camera.site import Mounting, Site

STORED = Path(__file__).parents[1] / "stored"


def write(name, mark, **changes):
    policy = dataclasses.replace(blank_policy("default"), updates=mark, **changes)
    policy.table[0, 0] = mark
    Path(name).write_bytes(encode_policy(policy))
    return policy.table_sha256()


def test_flash_export_and_rollback(cli):
    first, second = write("a.policy", 1), write("b.policy", 2)
    assert cli("flash", "a.policy", "r.flash", "--json").json["table_sha256"] == first
    assert cli("flash", "b.policy", "r.flash", "--json").json["trial"] == {"progress": 0, "failures": 0}
    report = cli("inspect", "r.flash", "--json").json
    assert (report["job"], report["actions"], report["updates"], report["table_sha256"]) == (
        "navigate",
        14,
        2,
        second,
    )
    assert cli("export", "r.flash", "out.policy").code == 0
    assert Path("out.policy").read_bytes() == Path("b.policy").read_bytes()
    assert cli("rollback", "r.flash", "--json").json["table_sha256"] == first
    assert Path("r.flash").stat().st_size == IMAGE_BYTES


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda data: data[:1000], "cut short"),
        (lambda data: data[:9000] + bytes([data[9000] ^ 4]) + data[9001:], "checksum"),
        (lambda data: data + bytes(20_000_000), "too large"),
        (lambda data: data + b"\n", "longer"),
        (lambda data: b"", "not a Trundle"),
    ],
    ids=["cut", "flipped", "oversized", "padded", "empty"],
)
def test_a_bad_policy_changes_nothing(cli, spoil, said):
    write("a.policy", 1)
    cli("flash", "a.policy", "r.flash")
    before = Path("r.flash").read_bytes()
    Path("bad.policy").write_bytes(spoil(Path("a.policy").read_bytes()))
    for arguments in [
        ("flash", "bad.policy", "r.flash"),
        ("flash", "bad.policy", "new.flash"),
        ("inspect", "bad.policy"),
    ]:
        cli(*arguments).assert_refused("bad.policy", said)
    assert Path("r.flash").read_bytes() == before
    assert not Path("new.flash").exists()


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"job": "mow"}, "'mow' job"),
        ({"layout": "other"}, "states or actions"),
        ({"settings": {"alpha": 9}}, "alpha"),
    ],
)
def test_a_policy_that_cannot_be_run_is_refused(cli, changes, said):
    write("a.policy", 1, **changes)
    cli("flash", "a.policy", "r.flash").assert_refused(said)
    cli("eval", "navigate", "--policy", "a.policy").assert_refused(said)


@pytest.mark.parametrize(
    "contents", [bytes(IMAGE_BYTES), b"\xff" * IMAGE_BYTES, b"job = 1"], ids=["zeros", "erased", "text"]
)
def test_a_damaged_image_is_reported_and_left_as_it_is(cli, contents):
    write("a.policy", 1)
    Path("r.flash").write_bytes(contents)
    for arguments in [("flash", "a.policy"), ("rollback",), ("inspect",)]:
        cli(*arguments, "r.flash").assert_refused("r.flash")
    assert Path("r.flash").read_bytes() == contents


@pytest.mark.parametrize("size_bytes", [300_000, 3_000_000])
def test_an_image_that_was_copied_in_part_is_called_that(cli, size_bytes):
    write("a.policy", 1)
    cli("flash", "a.policy", "r.flash")
    Path("cut.flash").write_bytes(Path("r.flash").read_bytes()[:size_bytes])
    cli("inspect", "cut.flash").assert_refused("not a whole flash image", size_bytes)


@pytest.mark.parametrize("name", ["loop", "x" * 300], ids=["a link to itself", "too long"])
def test_a_name_that_cannot_be_looked_up_is_refused_in_one_line(cli, name):
    write("a.policy", 1)
    cli("flash", "a.policy", "r.flash")
    Path("loop").symlink_to("loop")
    cli("flash", "a.policy", name).assert_refused(name)
    cli("export", "r.flash", name).assert_refused(name)
    cli("eval", "navigate", "--policy", name).assert_refused(name)
    assert Path("loop").is_symlink()


def test_swapped_arguments_destroy_nothing(cli):
    write("a.policy", 1)
    cli("flash", "a.policy", "r.flash")
    before = Path("r.flash").read_bytes(), Path("a.policy").read_bytes()
    cli("flash", "r.flash", "a.policy").assert_refused("not a policy")
    cli("flash", "a.policy", "a.policy").assert_refused("flash image")
    cli("export", "r.flash", "r.flash").assert_refused("left alone")
    cli("train", "navigate", "--out", "r.flash").assert_refused("left alone")
    for option in ("--trace", "--plot"):
        cli("eval", "navigate", "--runtime", "--episodes", 1, option, "r.flash").assert_refused("left alone")
    cli("rollback", "r.flash").assert_refused("no earlier policy")
    assert (Path("r.flash").read_bytes(), Path("a.policy").read_bytes()) == before


def test_a_full_disk_leaves_no_file_behind_and_the_old_one_whole(cli, monkeypatch):
    write("a.policy", 1), write("b.policy", 2)
    cli("flash", "a.policy", "r.flash")
    before = {path: path.read_bytes() for path in Path().iterdir()}

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    cli("flash", "a.policy", "new.flash").assert_refused("new.flash", "No space")
    cli("export", "r.flash", "b.policy").assert_refused("b.policy", "No space")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_text_from_a_file_cannot_drive_the_terminal(cli):
    write("a.policy", 1, training={"note": "\x1b[2Jgone\nline"})
    assert "\\x1b[2Jgone\\nline" in cli("inspect", "a.policy").out


@pytest.mark.parametrize(("name", "states"), [("default-v1.policy", 2070), ("paper-v1.policy", 7680)])
def test_policies_of_format_1_still_open_and_drive(cli, name, states):
    Path(name).write_bytes(lzma.decompress((STORED / f"{name}.xz").read_bytes()))
    assert cli("inspect", name, "--json").json["states"] == states
    assert (
        cli("eval", "navigate", "--policy", name, "--runtime", "--episodes", 2, "--json").json["episodes"]
        == 2
    )


def test_an_image_of_format_1_still_opens_whole(cli):
    Path("r.flash").write_bytes(lzma.decompress((STORED / "navigate-v1.flash.xz").read_bytes()))
    report = cli("inspect", "r.flash", "--json").json
    assert report["fallback"] and report["trial"] and report["updates"] > 0
    site = Site(Mounting(), 316, 208, report["site"][SITE_KEY])
    assert site.commissioned
    assert site.store() == report["site"][SITE_KEY]
