"""The gate's rules, and proof that these tests notice when any one of them is broken."""

import inspect
import math
import types

import pytest

from trundle.controller.command import MAX_BOOST_RAD_S, Command, Limits
from trundle.controller.core import gate as gate_module
from trundle.controller.core.gate import DOCK
from trundle.controller.core.states import State
from trundle.hal.interfaces import STOP, Drive
from trundle.hal.wheels import Trim

GO = Drive(0.2, -0.5, brushes=True)


def check_every_rule(gate):
    def let_through(drive=GO, state=State.RUNNING, fresh=True, expires_s=10.0):
        return gate(Command(drive, "the test", expires_s), state, fresh, Limits(0.3, 1.0), 10.0)

    assert let_through() == GO
    for state in set(State) - {State.RUNNING}:
        assert let_through(state=state) == STOP
    assert let_through(fresh=False) == STOP
    assert let_through(expires_s=9.999) == STOP
    assert let_through(expires_s=math.nan) == STOP
    for bad in (math.nan, math.inf, -math.inf):
        for drive in (Drive(bad, 0.1), Drive(0.1, bad), Drive(0.1, 0.1, trim=Trim(boost_rad_s=bad))):
            assert let_through(drive) == STOP
    assert let_through(Drive(5, 7)) == Drive(0.3, 1.0)
    assert let_through(Drive(-5, -7)) == Drive(-0.3, -1.0)
    assert let_through(Drive(0.1, trim=Trim(boost_rad_s=99))).trim.boost_rad_s == MAX_BOOST_RAD_S
    assert let_through(GO._replace(dock=True), State.DOCKING) == DOCK
    assert let_through(DOCK, State.DOCKING, fresh=False) == STOP
    for state in set(State) - {State.DOCKING}:
        assert let_through(DOCK, state) == STOP


def test_the_gate_keeps_every_rule():
    check_every_rule(gate_module.gate)


@pytest.mark.parametrize(
    ("rule", "broken"),
    [
        ("permitted and ", ""),
        ("State.DOCKING if drive.dock else State.RUNNING", "State.RUNNING"),
        (
            "state is (State.DOCKING if drive.dock else State.RUNNING)",
            "state in (State.DOCKING, State.RUNNING)",
        ),
        (" and fresh", ""),
        (" and finite", ""),
        ("drive.speed_m_s + ", ""),
        (" + drive.turn_rad_s", ""),
        (" + drive.trim.boost_rad_s", ""),
        (" and now_s <= command.expires_s", ""),
        ("now_s <= command.expires_s", "not now_s > command.expires_s"),
        ("return DOCK", "return drive"),
        ("-limits.speed_m_s,", "-9,"),
        (" limits.speed_m_s)", " 9)"),
        ("-limits.turn_rad_s,", "-9,"),
        (" limits.turn_rad_s)", " 9)"),
        ("> MAX_BOOST_RAD_S", "> 999"),
    ],
)
def test_breaking_a_rule_fails_the_test(rule, broken):
    source = inspect.getsource(gate_module.gate)
    assert source.count(rule) == 1
    mutant = types.ModuleType("mutant")
    vars(mutant).update(vars(gate_module))
    exec(source.replace(rule, broken), vars(mutant))  # noqa: S102
    with pytest.raises(AssertionError):
        check_every_rule(mutant.gate)
