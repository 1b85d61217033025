"""The host's side of what both kinds of board share: greeting, and matching answers to requests."""

import math
from abc import abstractmethod
from typing import NoReturn

from trundle.hal.errors import DeviceError
from trundle.hal.link import codec
from trundle.hal.link.sealed_port import SealedPort
from trundle.hal.port import Port
from trundle.hal.serial_device import Reading, SerialDevice

GREET_EVERY_S = 0.2
REMEMBERED_REQUESTS = 128  # 2.5 s of ticks; an older answer would be stale under any config
_NAMES = {codec.MOTOR_BOARD: "motor board", codec.CAMERA: "camera"}


class Session(SerialDevice[Reading]):
    answer_limit_s = math.inf  # a later answer is dropped

    def __init__(self, port: Port, role: int, setting: int) -> None:
        self._role, self._setting = role, setting
        self._who = f"The {_NAMES[role]} on {port.name}"
        self._sequence = 0
        super().__init__(port)

    @abstractmethod
    def _take(self, answer: codec.Message, asked_s: float, earlier: Reading | None) -> Reading | None:
        """The reading in an answer. `earlier` came in the same poll, and is replaced by it."""

    def _restart(self) -> None:
        self._decoder = codec.Decoder()
        self._board_ms: int | None = None  # the board's clock as last heard; None until it has greeted us
        self._greeted_s = -math.inf
        self._asked_s: dict[int, float] = {}
        self._heard = self._echoed = False

    def _ask(self, kind: bytes, now_s: float, *fields: int) -> None:
        self._sequence = (self._sequence + 1) & codec.SEQUENCE
        self._asked_s[self._sequence] = now_s
        self._asked_s.pop((self._sequence - REMEMBERED_REQUESTS) & codec.SEQUENCE, None)
        self._write(codec.encode(kind, self._sequence, *fields))

    def _exchange(self, received: bytes, now_s: float) -> Reading | None:
        self._heard |= bool(received)
        reading = None
        for message in self._decoder.feed(received):
            self._echoed |= message.kind == b"hello"
            if self._board_ms is None:
                if message.kind == b"board":
                    self._meet(message)
            elif message.kind == b"reset":
                self._fail_as_restarted()
            elif message.kind in (b"state", b"sight") and message.numbers[0] in self._asked_s:
                asked_s = self._asked_s.pop(message.numbers[0])
                if now_s - asked_s <= self.answer_limit_s:
                    reading = self._take(message, asked_s, reading) or reading
        if self._board_ms is None and now_s - self._greeted_s >= GREET_EVERY_S:
            self._greeted_s = now_s
            self._write(codec.encode(b"hello", codec.VERSION, self._setting))
        return reading

    def _fail_as_restarted(self) -> NoReturn:
        words = self._boards_words()
        self._begin_again()
        raise DeviceError(f"{self._who} has restarted{words}. Check its power supply.")

    def _meet(self, greeting: codec.Message) -> None:
        (version,), (role, clock_ms) = greeting.numbers, greeting.optional
        if version != codec.VERSION:
            raise DeviceError(
                f"{self._who} speaks version {version} of the link protocol, and this release speaks "
                f"version {codec.VERSION}. Update the older one."
            )
        if role != self._role:
            raise DeviceError(
                f"{self._who} says it is a {_NAMES.get(role or 0, 'device of another kind')}. "
                "Check the ports in the config."
            )
        self._board_ms = clock_ms

    def _boards_words(self) -> str:
        text = self._decoder.text.decode("ascii", "replace")
        return f" (it last said {text!r})" if text and text.isascii() and text.isprintable() else ""

    def _silence_message(self) -> str:
        if isinstance(self.port, SealedPort):
            if self._heard:
                return f"{self._who} answers too late or too seldom. Check its signal."
            return (
                f"{self._who} does not answer. Check its power and address, that key_file holds its key, "
                "and that no other controller is using it."
            )
        if self._board_ms is not None:
            return f"{self._who} greets us but sends no readings{self._boards_words()}. Check its firmware."
        if self._echoed:
            return f"{self._who} echoes what we send: its firmware is not running. Install it, and restart."
        if self._heard:
            return (
                f"{self._who} does not speak the link protocol{self._boards_words()}. "
                f"Check its firmware, and the baud in the config ({codec.BAUD} by default)."
            )
        return f"{self._who} does not answer. Check its power, cable and firmware."
