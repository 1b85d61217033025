from pathlib import Path

import pytest

from tests.bench import NAVIGATE, SIMULATED
from trundle.hal.errors import BadInput
from trundle.tools.config_file import load_config


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        path = tmp_path / "my röbot" / "robot.toml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return load_config(path)

    return load


def test_paths_are_relative_to_the_file_and_urls_are_left_alone(load, tmp_path):
    config = load(NAVIGATE.replace('"camera"', '"socket://127.0.0.1:1"'))
    assert config.flash == tmp_path / "my röbot" / "robot.flash"
    assert (config.robot.port, config.camera.port) == (
        str(tmp_path / "my röbot" / "robot"),
        "socket://127.0.0.1:1",
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + NAVIGATE,
        NAVIGATE.replace("\n", "\r\n"),
        NAVIGATE.replace("9400", "9400.0"),
        NAVIGATE.rstrip(),
    ],
    ids=["byte-order mark", "Windows line ends", "9400.0", "no last newline"],
)
def test_as_people_save_it_gives_the_same_config(load, text):
    assert load(text) == load(NAVIGATE)


def test_one_word_for_each_device_swaps_the_simulator_in(load):
    config = load(SIMULATED)
    assert config.robot.driver == config.camera.driver == "sim"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("wheel_base_m", "wheelbase_m", "Did you mean 'wheel_base_m'"),
        ("flash =", "flahs =", "Did you mean 'flash'"),
        ("[camera]", "[camra]", "Did you mean 'camera'"),
        ('driver = "pixy2"', 'drivr = "pixy2"', "Did you mean 'driver'"),
        ('"pixy2"', '"Pixy"', "Did you mean 'pixy2'"),
        ('"navigate"', '"navigation"', "Did you mean 'navigate'"),
        ('marker = "12"', "ring = { center = [1, 2], outer = 90 }", "Did you mean 'centre'"),
        ('marker = "12"', "ring = { centre = [1, 2], inner = 90, outer = 90 }", "outer radius"),
        ('"12"', '"19"', "digits from 1 to 7"),
        ('"robot.flash"', '"/"', "name of its own"),
        ('"robot.flash"', '"robot.toml"', "name of its own"),
        ("wheel_base_m = 0.20", "", "wheel_base_m"),
        ("0.20", "200", "wheel_base_m"),
        ("0.20", "9" * 5000, "not valid TOML"),
        ("job = ", "job\u00a0= ", "no-break space"),
        ("0.20", "nan", "wheel_base_m"),
        ("0.20", "0,20", "line 7"),
        ('"robot.flash"', "\u201crobot.flash\u201d", "straight quotes"),
        ('"pixy2"', '"sim"', "both drivers"),
        ('marker = "12"', "[navigate]\nkeep_outs = [[[1, 2], [3, 4]]]", "keep_outs"),
        ('marker = "12"', f"[navigate]\nkeep_outs = [{[[n, n * n] for n in range(65)]}]", "64 corners"),
        ('marker = "12"', "#" * 2**20, "larger than"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named_in_one_line(load, old, new, said):
    with pytest.raises(BadInput, match=said) as refusal:
        load(NAVIGATE.replace(old, new))
    assert "robot.toml" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_misspelt_key_is_refused_in_a_simulated_device_too(load):
    with pytest.raises(BadInput, match="Did you mean 'counts_per_m'"):
        load(SIMULATED.replace("counts_per_m", "count_per_m"))


def test_another_encoding_is_named(load):
    with pytest.raises(BadInput, match="UTF-8"):
        load(NAVIGATE, "utf-16")


def test_a_ring_outside_the_picture_is_refused(cli):
    Path("r.toml").write_text(SIMULATED + "ring = { centre = [160, 1100], outer = 100 }")
    cli("run", "r.toml", "--for", 0).assert_refused("outside the 640 x 480 picture")


def test_an_empty_target_is_refused_before_it_is_sent(cli):
    cli("send", "r.toml", "goto", "").assert_refused("not a point")
