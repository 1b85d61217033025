"""Home Assistant's own MQTT integration, on a broker on loopback. Run by the Python that has Home Assistant.

Only that integration is set up: no web server, and none of those that search the network.
Each line of stdin is a service to call, as JSON, or null. Each is answered with every entity's state.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path
from unittest.mock import MagicMock

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.helpers import entity_registry
from homeassistant.helpers.json import json_dumps
from homeassistant.setup import async_setup_component


async def start(folder, port, username, password):
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip, hass.http = True, MagicMock()
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    for name in ("http", "file_upload"):
        hass.config.components.add(name)
    hass.set_state(core.CoreState.running)
    assert await async_setup_component(hass, "mqtt", {})
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        data={
            "broker": "127.0.0.1",
            "port": int(port),
            "username": username,
            "password": password,
            "protocol": "5",
        },
        discovery_keys={},
        version=2,
        minor_version=1,
        options={},
        source="user",
        subentries_data=None,
        title="test",
        unique_id=None,
    )
    await hass.config_entries.async_add(entry)
    return hass


async def describe(hass):
    states = {it.entity_id: {"state": it.state, **it.attributes} for it in hass.states.async_all()}
    for name, state in states.items():
        if name.startswith("image."):
            state["start"] = (await hass.data["image"].get_entity(name).async_image() or b"")[1:4].decode()
    return states


async def main():
    hass = await start(*sys.argv[1:])
    while line := await asyncio.to_thread(sys.stdin.readline):
        if call := json.loads(line):
            service, data = call
            if mapping := data.pop("area_mapping", None):  # as its owner sets it in the vacuum's settings
                options = {"area_mapping": mapping}
                entity_registry.async_get(hass).async_update_entity_options(
                    data["entity_id"], "vacuum", options
                )
            await hass.services.async_call(*service.split("."), data, blocking=True)
        print(json_dumps(await describe(hass)), flush=True)
    await hass.async_stop(force=True)


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(main())
