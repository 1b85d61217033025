"""A real controller on the simulator with its dashboard, and a client of that."""

import re
import signal

import httpx
import numpy as np
from PIL import Image

from tests.bench import SIMULATED
from tests.processes import finish, wait_for
from tests.sweep.flat import two_rooms
from trundle.controller.world.home import HOME_KEY
from trundle.sim.sweep.true_home import home_of
from trundle.tools.config_file import load_config
from trundle.tools.missions import wiring
from trundle.tools.store.images import create_image, open_image
from trundle.tools.store.policies import factory_policy
from trundle.tools.store.simulated import MARK

# Readings may be old, since the machine may be busy.
NAVIGATE = SIMULATED.replace("\nport =", "\nstale_s = 2\nport =")
SWEEP = 'job = "sweep"\nflash = "robot.flash"\n[robot]\ndriver = "sim"\nstale_s = 2\n'
TARGET_PX = [250, 130]
KITCHEN = '<b>Küche #+/{{1}}"'


def two_room_home(folder, more=""):
    """A simulated Roomba on its dock in a flat whose plan it has. Returns its config."""
    Image.fromarray(np.pad(254 * (two_rooms() == 0), 4).T[::-1].astype(np.uint8)).save(folder / "flat.pgm")
    (folder / "flat.yaml").write_text("image: flat.pgm\nresolution: 0.025\norigin: [0, 0, 0]\n")
    (path := folder / "robot.toml").write_text(f'{SWEEP}[sweep]\nmap = "flat.yaml"\nbattery_min = 60\n{more}')
    config = load_config(path)
    world = wiring("sweep").emulated_rig(config, np.random.default_rng(0)).room
    home = home_of(world.floor, (world.body.x_m, world.body.y_m, world.body.heading_rad), 0.175)
    create_image(config.flash, factory_policy("sweep-roomba"), on_trial=False)
    with open_image(config.flash, write=True) as image:
        image.save_site({MARK: True, HOME_KEY: home.store()})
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
