"""A real controller on the simulator with its dashboard, and a client of that."""

import re
import signal

import httpx
import numpy as np

from tests.bench import SIMULATED
from tests.processes import finish, wait_for
from tests.sweep.flat import site_of, write_plan
from tests.tools.served import patient
from trundle.tools.config_file import load_config
from trundle.tools.missions import wiring
from trundle.tools.store.images import create_image, open_image
from trundle.tools.store.policies import factory_policy
from trundle.tools.store.simulated import MARK

NAVIGATE = patient(SIMULATED)
SWEEP = 'job = "sweep"\nflash = "robot.flash"\n[robot]\ndriver = "sim"\nstale_s = 2\n'
TARGET_PX = [250, 130]
KITCHEN = '<b>Küche #+/{{1}}"'


def two_room_home(folder, more=""):
    """A simulated Roomba on its dock in a flat whose plan it has. Returns its config."""
    write_plan(folder)
    (path := folder / "robot.toml").write_text(f'{SWEEP}[sweep]\nmap = "flat.yaml"\nbattery_min = 60\n{more}')
    config = load_config(path)
    world = wiring("sweep").emulated_rig(config, np.random.default_rng(0)).room
    create_image(config.flash, factory_policy("sweep-roomba"), on_trial=False)
    with open_image(config.flash, write=True) as image:
        image.save_site({MARK: True} | site_of(world))
    return path


class Live:
    def __init__(self, processes, *arguments, port=0, state="idle"):
        self.process = processes.start(*arguments, "--dashboard-port", port, "--json")
        self.url = next(filter(None, (re.match(r"Dashboard: (\S+)", it) for it in self.process.stderr)))[1]
        self.address, _, self.token = self.url.partition("#token=")
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx.Client(base_url=self.address, headers=headers, trust_env=False, timeout=30)
        self.wait_for_state(state)

    @classmethod
    def of(cls, processes, path, text):
        path.write_text(text)
        return cls(processes, "run", path)

    def get(self, name):
        return self.http.get(f"api/{name}").json()

    def status(self):
        return self.get("status").get("status", {})

    def order(self, verb, **details):
        return self.http.post("api/orders", json={"verb": verb, **details})

    def wait_for_state(self, state):
        wait_for(lambda: self.status().get("state") == state, state)

    def rest(self):
        for verb in ("stop", "reset"):
            self.order(verb)
        self.wait_for_state("idle")

    def end(self):
        self.http.close()
        self.process.send_signal(signal.SIGINT)
        return finish(self.process)
