"""A Roomba's Open Interface, with its quirks: no watchdog, silent mode changes, sleep and stray text."""

import math
import struct
from dataclasses import dataclass

from trundle.hal.roomba import codec
from trundle.hal.roomba.codec import FRAME_S, Mode, Op, Packet, Sensors
from trundle.sim.dock import SeekDock
from trundle.sim.emulators.roomba_body import RoombaBody

FLASH_TEXT = b"    Flash CRC successful: 0x0 (0x0)\n\r"
CHARGING_TEXT = b"bat:   min 12  sec 3  mV 16800  mA 1100  tenths-deg-C 290  mAH %d  state 5  \r\n"
BANNER = b"bl-start\r\nSTR730\r\nRoomba by iRobot!\r\n\xfc\r\nr3_robot/tags/release-3.5.4:6058 CLEAN\r\n"
REBOOT_S = 3.0
PRESS_S = 1 / 6
RADIUS_MM = 165

_ARGUMENTS = {129: 1, 137: 4, 138: 1, 139: 3, 140: 2, 141: 1, 142: 1, 144: 3, 145: 4, 146: 4, 148: 1, 149: 1}
_ARGUMENTS |= {150: 1, 162: 2, 163: 4, 164: 4, 165: 1, 167: 15, 168: 3}
_CYCLES = (Op.SPOT, Op.CLEAN, Op.MAX, Op.SEEK_DOCK)
_MODES = {Op.CONTROL: Mode.SAFE, Op.SAFE: Mode.SAFE, Op.FULL: Mode.FULL, Op.STOP: Mode.OFF}
_BUTTON_CYCLES = {codec.CLEAN_BUTTON: Op.CLEAN, codec.SPOT_BUTTON: Op.SPOT, codec.DOCK_BUTTON: Op.SEEK_DOCK}


@dataclass
class Firmware:
    """What differs between robots, and between their cables."""

    mode_offset: int = 0  # some 600s stream their mode plus one
    sleep_after_s: float = 300.0
    brc_keeps_awake: bool = True  # release 3.2.6 sleeps regardless, though a pulse does wake it
    flash_text_every_s: float = 120.0
    burst_s: float = 0.0  # a USB adapter holds bytes back for this long


class RoombaEmulator:
    def __init__(self, body: RoombaBody, firmware: Firmware | None = None, baud: int = codec.BAUD) -> None:
        self.body, self.firmware, self.baud = body, firmware or Firmware(), baud
        self.mode = Mode.OFF
        self.cycle: int | None = None  # the opcode by which it is driving itself
        self.asleep = False
        self.opcodes: set[int] = set()  # every one that it has been sent
        self._streamed: list[int] = []
        self._streaming = False
        self._unread = self._unsent = b""
        self._buttons = 0
        self._frames = self._active_frame = self._release_frame = self._booted_frame = 0
        self._next_frame_s: float | None = None
        self._sent_s = -math.inf

    def port_opened(self, now_s: float) -> None:
        """It does not notice: its mode, its motors and its stream all go on."""

    def press(self, buttons: int = codec.CLEAN_BUTTON, for_s: float = PRESS_S) -> None:
        self._buttons, self._release_frame = buttons, self._frames + round(for_s / FRAME_S)
        self._active_frame = self._frames
        if self.asleep:  # the first press only wakes it
            self._buttons, self.asleep = 0, False

    def pulse_brc(self) -> None:
        if self.asleep or self.firmware.brc_keeps_awake:
            self._active_frame, self.asleep = self._frames, False

    def exchange(self, received: bytes, now_s: float) -> bytes:
        if self._next_frame_s is None:
            self._next_frame_s = now_s
        while self._next_frame_s <= now_s:
            self._next_frame_s += FRAME_S
            self._run_frame()
        if not self.asleep and self._frames >= self._booted_frame:
            self._unread += received
            while self._unread and len(self._unread) >= (length := self._command_length()):
                command, self._unread = self._unread[:length], self._unread[length:]
                self._obey(command[0], command[1:])
        if now_s - self._sent_s < self.firmware.burst_s:
            return b""
        sent, self._unsent, self._sent_s = self._unsent, b"", now_s
        return sent

    def _command_length(self) -> int:
        """It waits for missing arguments for ever. A byte that is no opcode is skipped."""
        opcode, arguments = self._unread[0], self._unread[1:3].ljust(2, b"\0")
        if self.mode is Mode.OFF:
            return 1
        listed = arguments[0] if opcode in (Op.STREAM, Op.QUERY) else 2 * arguments[1] * (opcode == Op.SONG)
        return 1 + _ARGUMENTS.get(opcode, 0) + listed

    def _obey(self, opcode: int, arguments: bytes) -> None:
        self.opcodes.add(opcode)
        if opcode == Op.RESET:
            self._enter(Mode.OFF)
            self._unread, self._booted_frame = b"", self._frames + round(REBOOT_S / FRAME_S)
            self._unsent += BANNER
            self.body.counts = [0.0, 0.0]
        elif opcode == Op.START:
            if self.mode is not Mode.PASSIVE:  # so it does not end a cycle
                self._enter(Mode.PASSIVE)
        elif self.mode is Mode.OFF:
            return
        elif opcode in _MODES:
            self._enter(_MODES[Op(opcode)])
        elif opcode in _CYCLES:
            self._toggle_cycle(opcode)
        elif opcode == Op.POWER_DOWN:
            self._sleep()
        elif opcode == Op.BUTTONS:
            self.press(arguments[0])
        elif opcode in (Op.SENSORS, Op.QUERY):
            sensors = self._sensors()
            asked = arguments[1:] if opcode == Op.QUERY else arguments
            self._unsent += b"".join(codec.packet_data(it, sensors) for it in asked if it in codec.MEMBERS)
        elif opcode == Op.STREAM:
            self._streamed, self._streaming = [it for it in arguments[1:] if it in codec.MEMBERS], True
        elif opcode == Op.PAUSE_RESUME:
            self._send_frame()  # one more is already on its way
            self._streaming = bool(arguments[0])
        elif self.mode is not Mode.PASSIVE:
            self._actuate(opcode, arguments)

    def _actuate(self, opcode: int, arguments: bytes) -> None:
        body = self.body
        if opcode == Op.MOTORS:
            body.brushes = arguments[0] & 7
        elif opcode == Op.MOTORS_PWM:
            body.brushes = 4 * bool(arguments[0]) | bool(arguments[1]) | 2 * bool(arguments[2])
        elif opcode in (Op.DRIVE_DIRECT, Op.DRIVE_PWM):
            scale = codec.TOP_SPEED_MM_S / 255 if opcode == Op.DRIVE_PWM else 1
            right, left = (_limited(scale * it) for it in struct.unpack(">hh", arguments))
            body.wheels_mm_s = left, right
        elif opcode == Op.DRIVE:
            speed_mm_s, radius_mm = struct.unpack(">hh", arguments)
            speed_m_s = _limited(speed_mm_s) / 1000
            if abs(radius_mm) == 1:
                body.steer(0.0, radius_mm * 2 * speed_m_s / body.wheel_base_m)
            else:
                body.steer(speed_m_s, 1000 * speed_m_s / radius_mm if 0 < abs(radius_mm) < 0x7FFF else 0.0)

    def _enter(self, mode: Mode) -> None:
        self.mode, self.cycle, self._active_frame = mode, None, self._frames
        self._streaming &= mode is not Mode.OFF
        self.body.halt()

    def _toggle_cycle(self, opcode: int) -> None:
        """A second request pauses the first."""
        running = self.cycle
        self._enter(Mode.OFF if self.mode is Mode.OFF else Mode.PASSIVE)
        if running is None:
            self.cycle = opcode
            self.body.seeking = SeekDock()

    def _sleep(self) -> None:
        self._enter(Mode.OFF)
        self.asleep, self._unread = True, b""

    def _run_frame(self) -> None:
        body = self.body
        self._frames += 1
        its_own = self.mode in (Mode.OFF, Mode.PASSIVE)
        if self._buttons and self._frames >= self._release_frame:
            if its_own and self._buttons in _BUTTON_CYCLES:
                self._toggle_cycle(_BUTTON_CYCLES[self._buttons])
            self._buttons = 0
        if self.cycle:
            self._drive_itself()
        body.run_frame(awake=not self.asleep, may_charge=its_own and not self.cycle)
        if self.mode is Mode.SAFE and self._in_danger():
            self._enter(Mode.PASSIVE)
        if self.cycle or not its_own:
            self._active_frame = self._frames
        elif (self._frames - self._active_frame) * FRAME_S >= self.firmware.sleep_after_s:
            self._sleep()
        self._send_frame()
        if not self.asleep:
            if self._frames % round(self.firmware.flash_text_every_s / FRAME_S) == 0:
                self._unsent += FLASH_TEXT
            if body.current_ma > 0 and self._frames % round(1 / FRAME_S) == 0:
                self._unsent += CHARGING_TEXT % body.charge_mah

    def _drive_itself(self) -> None:
        body = self.body
        if body.lifted or (self.cycle == Op.SEEK_DOCK and body.docked):
            self._enter(self.mode)
        else:
            body.brushes = 7
            seeking = self.cycle == Op.SEEK_DOCK
            body.steer(
                *body.seeking.steer(
                    body.dock, body.pose, in_sight=seeking and body.sees_dock, blocked=body.blocked
                )
            )

    def _in_danger(self) -> bool:
        """Neither a bump nor reversing straight off a ledge counts."""
        body = self.body
        left, right = body.wheels_mm_s
        tight = abs(left + right) * body.wheel_base_m * 500 < RADIUS_MM * abs(right - left)
        return (
            body.lifted or body.plugged_in or (any(body.around.cliffs or ()) and (left + right > 0 or tight))
        )

    def _send_frame(self) -> None:
        if self._streaming and self._streamed:
            sensors = self._sensors()
            sensors[Packet.MODE] += self.firmware.mode_offset
            self._unsent += codec.frame(self._streamed, sensors)

    def _sensors(self) -> Sensors:
        """Packets 19 and 20 stay at zero: on most firmware they are wrong, so nothing may lean on them."""
        return self.body.sensors() | {
            Packet.BUTTONS: self._buttons,
            Packet.MODE: self.mode,
            38: len(self._streamed),
        }


def _limited(speed_mm_s: float) -> float:
    return max(-codec.TOP_SPEED_MM_S, min(codec.TOP_SPEED_MM_S, speed_mm_s))
