"""How the age of a command is known, and what is made of it."""

import contextlib
import time
from types import SimpleNamespace

import pytest

from tests.processes import wait_for
from trundle.tools.config import MqttSection
from trundle.tools.labs.broker import PASSWORD, USER, Listener
from trundle.tools.mqtt.broker import SLOWEST_ECHO_S, Broker, Command
from trundle.tools.mqtt.commands import Commands
from trundle.tools.mqtt.discovery import Device

DUSTY = Device("dusty", "Dusty", "homeassistant")


def connection(port):
    """And the commands that it has had."""
    keys, commands = MqttSection(url=f"mqtt://127.0.0.1:{port}", username=USER), []
    made = Broker(keys, DUSTY, PASSWORD.encode(), None)
    made.on_command = commands.append
    return made, commands


def test_a_start_counts_from_when_it_may_have_been_sent_or_from_its_own_last_stop():
    given_s, since_s = [], time.monotonic()
    commands = Commands(SimpleNamespace(send=lambda order, at_s=None: given_s.append(at_s)))
    for word in (b"start", b"stop", b"start"):
        commands.obey(Command("command", word, False, since_s))
    assert given_s[0] == since_s < given_s[2]


@pytest.mark.parametrize("slow", [False, True])
def test_an_echo_that_was_held_up_vouches_for_nothing(slow):
    robot, commands = connection(1)  # which is never opened
    sent_s = time.monotonic() - slow * SLOWEST_ECHO_S
    robot._awaited = b"echo", sent_s
    for subject, payload in [("echo", b"echo"), ("set/command", b"start")]:
        robot._received(
            None, None, SimpleNamespace(topic=DUSTY.topic(subject), payload=payload, retain=False)
        )
    assert (commands[0].since_s < sent_s) == slow


def test_echoes_go_on_whatever_else_the_bridge_is_doing(broker):
    robot, commands = connection(broker.port)
    robot.open()

    def echoes_heard():
        home.publish(DUSTY.topic("set/command"), "start")
        return len({it.since_s for it in commands.copy() if it.since_s > 0})

    with contextlib.closing(robot), contextlib.closing(Listener(broker.port)) as home:
        wait_for(lambda: echoes_heard() > 1, "a second echo")
