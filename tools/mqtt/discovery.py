"""What Home Assistant is told: the entities that this robot has, and their state.

Names of rooms and places appear only as values in JSON, never in a topic or a template.
"""

from typing import Any, NamedTuple

from trundle.tools.running import wording

LONGEST_STATE = 255  # Home Assistant's limit


class Device(NamedTuple):
    id: str
    name: str
    prefix: str

    def topic(self, subject: str) -> str:
        return f"trundle/{self.id}/{subject}"


def vacuum_state(status: dict[str, Any]) -> str:
    if wording.needs_help(status):
        return "error"
    if status["state"] == "docking" or (
        status["state"] == "running" and status.get("activity") == "going home"
    ):
        return "returning"
    at_rest = "docked" if status["docked"] else "idle"
    return {"running": "cleaning", "paused": "paused"}.get(status["state"], at_rest)


def state_of(status: dict[str, Any], refusal: str | None) -> dict[str, Any]:
    trouble, progress = wording.trouble(status), status.get("progress")
    error = trouble or (status["state"] == "running" and status["waiting"]) or refusal
    return {
        "state": vacuum_state(status),
        "segments": {it: it for it in status.get("rooms", ())},
        "activity": wording.doing(status),
        "battery": None if status["battery"] is None else round(100 * status["battery"]),
        "progress": round(100 * progress) if status["open_work"] and progress is not None else None,
        "problem": bool(trouble),
        "error": error and wording.for_buttons(error),
        "place": status.get("bound_for"),
    }


def configs(device: Device, status: dict[str, Any], verbs: set[str]) -> dict[str, dict[str, Any]]:
    """By topic."""
    sweeps, has, rooms, places = (
        status["job"] == "sweep",
        status["capabilities"],
        status.get("rooms"),
        status.get("places"),
    )
    state, result, command = map(device.topic, ("state", "result", "set/command"))

    def reading(name: str, value: str, **more: Any) -> dict[str, Any]:
        return {"name": name, "state_topic": state, "value_template": f"{{{{ value_json.{value} }}}}", **more}

    def button(name: str, payload: str) -> dict[str, Any]:
        return {"name": name, "command_topic": command, "payload_press": payload}

    def choice(name: str, subject: str, options: Any) -> dict[str, Any]:
        """It shows a choice only while the robot is on its way there, so the same one can be made again."""
        topic = device.topic(f"set/{subject}")
        return reading(name, f"get('{subject}')", command_topic=topic, options=list(options or ()))

    vacuum = {
        "name": None,
        "state_topic": state,
        "command_topic": command,
        "clean_segments_command_topic": device.topic("set/rooms"),
        "supported_features": ["start", "pause", "stop", *(["return_home"] if "dock" in has else [])],
    }
    percent = {"unit_of_measurement": "%"}
    last_result = reading("Last result", "says", state_topic=result, json_attributes_topic=result)
    entities: dict[str, tuple[Any, dict[str, Any]]] = {
        "vacuum/vacuum": (sweeps, vacuum),
        "image/map": (
            sweeps,
            {"name": "Map", "image_topic": device.topic("map"), "content_type": "image/png"},
        ),
        "select/room": (rooms, choice("Clean room", "room", rooms)),
        "select/place": (places, choice("Go to", "place", places)),
        "sensor/activity": (True, reading("Activity", "activity")),
        "sensor/progress": (True, reading("Progress", "progress", **percent)),
        "sensor/battery": (
            "battery" in has,
            reading("Battery", "battery", device_class="battery", state_class="measurement", **percent),
        ),
        "sensor/last_result": (True, last_result),
        "sensor/error": (
            True,
            reading("Error", f"error[:{LONGEST_STATE}] if value_json.error else 'No error'"),
        ),
        "binary_sensor/problem": (
            True,
            reading("Problem", "problem", device_class="problem", payload_on="True", payload_off="False"),
        ),
        "button/reset": (True, button("Reset", "reset")),
        "button/confirm": ("confirm" in verbs, button("Confirm", "confirm")),
        "button/stop": (not sweeps, button("Stop", "stop")),
        "button/pause": (not sweeps, button("Pause", "pause")),
        "button/resume": (not sweeps, button("Resume", "start")),
        "button/dock": (not sweeps and "dock" in has, button("Dock", "return_to_base")),
    }
    common = {
        "availability_topic": device.topic("availability"),
        "device": {"identifiers": [f"trundle_{device.id}"], "name": device.name, "manufacturer": "Trundle"},
        "origin": {"name": "Trundle"},
    }
    by_topic = {}
    for entity, (fitted, config) in entities.items():
        platform, _, name = entity.partition("/")
        if fitted:
            topic = f"{device.prefix}/{platform}/trundle_{device.id}/{name}/config"
            by_topic[topic] = config | common | {"unique_id": f"trundle_{device.id}_{name}"}
    return by_topic
