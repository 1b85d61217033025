"""`driver = "arduino-bridge"`."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from trundle.hal.arduino.codec import BAUD
from trundle.hal.arduino.driver import ArduinoBridge
from trundle.hal.arduino.motors import ClosedLoop, OpenLoop
from trundle.hal.arduino.sensors import Wiring
from trundle.tools.drivers.keys import Baud, Location, RobotSection, WheelBase
from trundle.tools.drivers.registry import PortMaker

if TYPE_CHECKING:
    from trundle.sim.emulators.arduino import ArduinoEmulator
    from trundle.sim.emulators.chassis import Chassis

Pin = Annotated[int, Meta(ge=0, le=99)]
AnaloguePin = Annotated[str, Meta(pattern="^[Aa][0-9]{1,2}$")]


class RobotKeys(RobotSection, frozen=True, kw_only=True):
    port: Location
    wheel_base_m: WheelBase
    baud: Baud = BAUD
    counts_per_m: Annotated[float, Meta(ge=100, le=1_000_000)] | None = None
    top_speed_m_s: Annotated[float, Meta(ge=0.1, le=10.0)] = 0.6
    start_pwm: Annotated[int, Meta(ge=0, le=200)] = 40
    bump_pins: Annotated[tuple[Pin, ...], Meta(max_length=2)] = ()
    bump_pressed: Literal["low", "high"] = "low"
    range_pins: tuple[Pin | AnaloguePin, Pin | AnaloguePin, Pin | AnaloguePin] | None = None
    range_sensor: Literal["infrared", "sonar"] = "infrared"
    range_inset_m: Annotated[float, Meta(ge=0.0, le=0.5)] = 0.0

    def __post_init__(self) -> None:
        wiring = self.wiring
        digital = [*wiring.bump_pins, *(wiring.range_pins if wiring.sonar else ())]
        if wiring.sonar and any(isinstance(pin, str) for pin in self.range_pins or ()):
            raise ValueError("range_pins: a sonar's pin is digital. Give its number (on an Uno, A0 is 14)")
        if wiring.sonar and not (wiring.range_pins and wiring.bump_pins):
            raise ValueError("sonars are silent while the wheels turn. Give both range_pins and bump_pins")
        if {0, 1} & set(digital):
            raise ValueError("digital pins 0 and 1 carry the serial link. Wire the sensor to another pin")
        if any(len(set(pins)) < len(pins) for pins in (digital, wiring.range_pins)):
            raise ValueError("bump_pins and range_pins name one pin twice. Give each sensor its own")

    @property
    def wiring(self) -> Wiring:
        range_pins = tuple(int(str(pin).lstrip("Aa")) for pin in self.range_pins or ())
        sonar = self.range_sensor == "sonar"
        return Wiring(self.bump_pins, int(self.bump_pressed == "high"), range_pins, sonar, self.range_inset_m)


def open_robot(keys: RobotKeys, make_port: PortMaker) -> ArduinoBridge:
    port, open_loop = make_port(keys.port, keys.baud), OpenLoop(keys.top_speed_m_s, keys.start_pwm)
    if keys.counts_per_m:
        closed_loop = ClosedLoop(keys.counts_per_m, keys.start_pwm)
        return ArduinoBridge(port, keys.wheel_base_m, closed_loop, open_loop, keys.wiring, keys.baud)
    return ArduinoBridge(port, keys.wheel_base_m, open_loop, wiring=keys.wiring, baud=keys.baud)


def emulate_robot(keys: RobotKeys, chassis: "Chassis") -> "ArduinoEmulator":
    from trundle.sim.emulators.arduino import ArduinoEmulator, Board, sensor_pins

    signs = (1, 1) if keys.counts_per_m else (0, 0)
    board = Board(keys.wheel_base_m, keys.counts_per_m or 0.0, signs, keys.top_speed_m_s, keys.start_pwm)
    board.read_pin, board.switch_pins = sensor_pins(keys.wiring, chassis.feel), keys.bump_pins
    board.baud = keys.baud
    return ArduinoEmulator(board, lambda *motion: chassis.move(*motion))
