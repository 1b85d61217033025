"""How your robot is wired. Edit this file. Pins are GPIO numbers, and None is a part that you do not have."""

# Each motor's two inputs on its H-bridge. If a wheel turns backwards, swap its two numbers.
LEFT_MOTOR = (2, 3)
RIGHT_MOTOR = (4, 5)
TOP_SPEED_MM_S = 600  # at full power
START_POWER = 0.15  # from 0 to 1: below this, the wheels do not turn

# Channels A and B, at 3.3 V. If a wheel counts backwards, swap its two numbers.
LEFT_ENCODER: tuple[int, int] | None = (10, 11)
RIGHT_ENCODER: tuple[int, int] | None = (12, 13)

BUMPERS: tuple[int, int] | None = (14, 15)  # left and right: switches that close to ground
BRUSHES: int | None = None  # such as 6: high while the brushes should turn

RANGERS: tuple[int, int, int] | None = None  # such as (26, 27, 28): left, centre and right, analogue
RANGER_MM_VOLTS = 125  # distance times output; this and the reach suit a Sharp GP2Y0A41SK0F
RANGER_REACH_MM = 300
RANGER_INSET_MM = 40  # how far they sit behind the body's edge

GYRO: tuple[int, int, int] | None = None  # such as (0, 20, 21): I2C bus, SDA and SCL of an MPU-6050, face up
