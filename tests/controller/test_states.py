from pathlib import Path

import pytest

from trundle.controller.core.states import TABLE, State, StateMachine

WAY_TO = {
    State.BOOTING: [],
    State.IDLE: ["devices_ready"],
    State.RUNNING: ["devices_ready", "start"],
    State.PAUSED: ["devices_ready", "start", "pause"],
    State.DOCKING: ["devices_ready", "hand_over"],
    State.CHARGING: ["devices_ready", "hand_over", "charge"],
    State.FAULT: ["trip"],
    State.SHUT_DOWN: ["shut_down"],
}
STEPS = {(source, trigger): to for trigger, sources, to in TABLE for source in sources}


@pytest.mark.parametrize("state", State)
def test_every_trigger_does_what_the_table_says_and_nothing_else(state):
    for trigger, _, _ in TABLE:
        machine = StateMachine()
        assert all(machine.fire(step) for step in WAY_TO[state])
        assert machine.state is state
        assert machine.fire(trigger) == ((state, trigger) in STEPS)
        assert machine.state is STEPS.get((state, trigger), state)


def test_a_fault_is_left_only_by_reset_or_shutting_down():
    assert {trigger: to for (source, trigger), to in STEPS.items() if source is State.FAULT} == {
        "reset": State.BOOTING,
        "shut_down": State.SHUT_DOWN,
    }
    assert all(source is not State.SHUT_DOWN for source, _ in STEPS)


def diagram():
    """The table as Mermaid text."""
    steps = [f"    {source} --> {to}: {trigger}" for trigger, sources, to in TABLE for source in sources]
    return "\n".join(["stateDiagram-v2", f"    [*] --> {State.BOOTING}", *steps])


def test_the_diagram_in_the_docs_is_the_table():
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    assert f"```mermaid\n{diagram()}\n```" in page, f"Paste this into docs/architecture.md:\n{diagram()}"
