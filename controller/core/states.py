"""The state machine, as one table. It has no callbacks: the motors follow from the state on every tick."""

from enum import StrEnum

from transitions import Machine


class State(StrEnum):
    BOOTING = "booting"  # waiting for every device to be heard
    IDLE = "idle"
    RUNNING = "running"
    PAUSED = "paused"
    DOCKING = "docking"  # the wheels are handed over to the robot's own program
    CHARGING = "charging"  # on the dock, with work still to do
    FAULT = "fault"
    SHUT_DOWN = "shut_down"


MOVING = (State.RUNNING, State.DOCKING)
BUSY = [State.RUNNING, State.PAUSED, State.DOCKING, State.CHARGING]
_LIVE = [State.BOOTING, State.IDLE, *BUSY]
TABLE: list[tuple[str, list[State], State]] = [
    ("devices_ready", [State.BOOTING], State.IDLE),
    ("devices_quiet", [State.IDLE], State.BOOTING),
    ("start", [State.IDLE, State.PAUSED, State.CHARGING], State.RUNNING),
    ("set_off", [State.IDLE], State.RUNNING),  # a paused robot queues the work, and stays
    ("pause", [State.RUNNING], State.PAUSED),
    ("hand_over", [State.IDLE, State.RUNNING, State.PAUSED, State.CHARGING], State.DOCKING),
    ("charge", [State.DOCKING], State.CHARGING),
    ("take_back", [State.DOCKING, State.CHARGING], State.RUNNING),
    ("stop", BUSY, State.IDLE),
    ("finish", [State.RUNNING, State.DOCKING, State.CHARGING], State.IDLE),
    ("trip", _LIVE, State.FAULT),
    ("reset", [State.FAULT], State.BOOTING),
    ("shut_down", [*_LIVE, State.FAULT], State.SHUT_DOWN),
]


class StateMachine:
    def __init__(self, state: State = State.BOOTING) -> None:
        self.state = state  # which the machine keeps up to date
        self._machine = Machine(
            model=self,
            states=State,
            transitions=[
                {"trigger": trigger, "source": list(sources), "dest": to} for trigger, sources, to in TABLE
            ],
            initial=state,
            auto_transitions=False,  # or to_RUNNING() would bypass the table
            ignore_invalid_triggers=True,
        )

    def fire(self, trigger: str) -> bool:
        """False, and no change, if the table has no such step from this state."""
        return bool(self._machine.dispatch(trigger))
