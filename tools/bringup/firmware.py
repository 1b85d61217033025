"""A folder of firmware, ready to be copied to a board."""

import contextlib
import os
import secrets
from pathlib import Path
from typing import Any

from trundle.hal import link
from trundle.hal.errors import BadInput
from trundle.hal.link.seal import KEY_BYTES
from trundle.tools.files import naming, read_start, write_whole

SOURCE = Path(link.__file__).parent
MODULES = "codec.py", "wheel.py", "board.py", "pico.py", "seal.py", "radio.py"
USB_MAIN = b"from trundle_link.pico import main\n\nmain()\n"
WIFI_MAIN = USB_MAIN.replace(b"main()", b"main(wifi=True)")
# For a plain ESP32: none is a flash, PSRAM or strapping pin, and the analogue ones work beside Wi-Fi.
ESP32_PINS = {
    "(2, 3)": "(25, 26)",
    "(4, 5)": "(32, 33)",
    "(10, 11)": "(18, 19)",
    "(12, 13)": "(4, 13)",
    "(14, 15)": "(14, 27)",
    "such as 6": "such as 23",
    "(26, 27, 28)": "(34, 35, 36)",
    "(0, 20, 21)": "(0, 21, 22)",
}


def write_firmware(folder: Path, board: str, wifi: bool | None) -> dict[str, Any]:
    """Files that the user edits, and the key, are written only if they are missing."""
    package, main = folder / "trundle_link", folder / "main.py"
    with naming(main):
        old_main = read_start(main, 1024).split() if main.exists() else None
        if old_main not in (None, USB_MAIN.split(), WIFI_MAIN.split()):
            raise BadInput("exists, and is not the one that this command writes. Choose another folder")
    wifi = old_main == WIFI_MAIN.split() if wifi is None else wifi
    with naming(folder):
        package.mkdir(parents=True, exist_ok=True)
    for name in MODULES:
        write_whole(package / name, (SOURCE / name).read_bytes())
    settings = package / "settings.py"
    _write_new(settings, _settings(board), 0o666)
    report = {"edit": str(settings), "copy_to_the_board": [str(main), str(package)]}
    if wifi:
        network, key = package / "wifi.py", package / "link.key"
        _write_new(package / ".gitignore", f"{network.name}\n{key.name}\n", 0o666)
        _write_new(network, (SOURCE / network.name).read_text(), 0o600)
        _write_new(key, secrets.token_hex(KEY_BYTES) + "\n", 0o600)
        report |= {"name_your_network_in": str(network), "key_file": str(key)}
    write_whole(main, WIFI_MAIN if wifi else USB_MAIN)
    return report


def _settings(board: str) -> str:
    text = (SOURCE / "settings.py").read_text()
    for pico_pins, esp32_pins in ESP32_PINS.items() if board == "esp32" else ():
        text = text.replace(pico_pins, esp32_pins)
    return text


def _write_new(path: Path, text: str, mode: int) -> None:
    with (
        naming(path),
        contextlib.suppress(FileExistsError),
        open(path, "x", opener=lambda name, flags: os.open(name, flags, mode)) as file,
    ):
        file.write(text)
