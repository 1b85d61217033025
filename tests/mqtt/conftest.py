import contextlib

import pytest

from trundle.tools.labs.broker import MOSQUITTO, PASSWORD, Mosquitto


@pytest.fixture
def broker(tmp_path, monkeypatch):
    if not MOSQUITTO:
        pytest.skip("there is no mosquitto on PATH")
    monkeypatch.setenv("TRUNDLE_MQTT_PASSWORD", PASSWORD)
    with contextlib.closing(Mosquitto(tmp_path)) as running:
        running.table = f'[mqtt]\nurl = "mqtt://127.0.0.1:{running.port}"\nusername = "robot"\n'
        yield running
