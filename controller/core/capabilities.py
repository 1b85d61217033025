"""What a robot has. Its driver declares each thing by filling that field of its readings."""

from enum import StrEnum

from trundle.hal.interfaces import RobotReading


class Capability(StrEnum):
    ENCODERS = "encoders"
    GYRO = "gyro"
    CASTER = "caster"
    RANGE_SENSORS = "range_sensors"
    LIGHT_BUMPERS = "light_bumpers"
    CLIFF_SENSORS = "cliff_sensors"
    BATTERY = "battery"
    DOCK = "dock"


def capabilities(reading: RobotReading) -> list[Capability]:
    around = reading.around
    fields = {
        Capability.ENCODERS: reading.wheels_m,
        Capability.GYRO: reading.gyro_rad,
        Capability.CASTER: reading.advancing,
        Capability.RANGE_SENSORS: around.ranges_m,
        Capability.LIGHT_BUMPERS: around.light,
        Capability.CLIFF_SENSORS: around.cliffs,
        Capability.BATTERY: reading.battery,
        Capability.DOCK: reading.docked,
    }
    return [capability for capability, value in fields.items() if value is not None]
