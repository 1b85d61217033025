"""What people type by mistake, and the advice that they get."""

import pytest

ROOMBA = 'job = "sweep"\nflash = "robot.flash"\n[robot]\ndriver = "roomba"\n'


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("wheel_base_m = 0,235", "decimal point"),
        ("wheel_base_m = .235", "a digit on each side"),
        ("wheel_base_m = 0.235 m", "number alone"),
        ("wheel_base_m: 0.235", "key = value"),
        ("wheel_base_m =", "Give it a value"),
        ("baud = 19200", "57600, 115200"),
        ('baud = "115200"', "without quotes"),
        ("baud = 115200 // the default", "begins with #"),
        ('driver = "roomba"', "twice"),
        ("[learning]\nonline = False", "true or false"),
        ('[learning]\nonline = "no"', "true or false"),
        ("[sweep]\nmap = home.yaml", "straight quotes"),
        ('[sweep]\nmap = "C:\\maps\\home.yaml"', "single quotes"),
        ("a" + ".a" * 20_000 + " = 1", "2000 dots"),
    ],
    ids=lambda it: it[:24],
)
def test_a_line_of_the_config(cli, tmp_path, line, advice):
    (tmp_path / "robot.toml").write_text(f'{ROOMBA}port = "absent"\n{line}\n')
    cli("run", "robot.toml").assert_refused(advice)


@pytest.mark.parametrize("command", ["run", "doctor"])
@pytest.mark.parametrize(
    ("port", "advice"),
    [
        ("COM3", "Windows"),
        ("rtsp://viewer:hunter2@127.0.0.1:1/live", "no serial port"),
        ("rtsp://127.0.0.1:1/hunter2", "no serial port"),
        ("viewer:hunter2@127.0.0.1/live", "in the config"),
    ],
)
def test_a_port_that_is_none_shows_no_password(cli, tmp_path, command, port, advice):
    (tmp_path / "robot.toml").write_text(f'{ROOMBA}port = "{port}"\n')
    outcome = cli(command, "robot.toml")
    assert advice in outcome.out + outcome.err and "hunter2" not in outcome.out + outcome.err


def test_an_address_in_any_other_wrong_place_shows_no_password(cli):
    for arguments in (["run"], ["inspect"], ["eval", "navigate", "--policy"]):
        outcome = cli(*arguments, "rtsp://viewer:hunter2@127.0.0.1:1/live")
        assert outcome.code == 2 and "hunter2" not in outcome.err


def test_a_pixy2_code_with_equal_neighbours_is_refused(cli, tmp_path):
    camera = '[camera]\ndriver = "pixy2"\nport = "camera"\nmarker = "112"\n'
    (tmp_path / "robot.toml").write_text(f'{ROOMBA.replace("sweep", "navigate")}port = "absent"\n{camera}')
    cli("run", "robot.toml").assert_refused("equal neighbours")


def test_a_lens_in_another_format_names_ours(cli, tmp_path):
    (tmp_path / "camera.yaml").write_text("camera_matrix: [1, 0, 0]\n")
    cli("eval", "navigate", "--lens", "camera.yaml").assert_refused("JSON", "inner_radius")


def test_a_repeated_option_is_refused(cli):
    cli("eval", "navigate", "--policy", "pursuit", "--policy=mine.policy").assert_refused("--policy", "once")
