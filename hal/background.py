"""A picture's background, in few enough bytes to keep in flash: one bit for each place that has an edge."""

BACKGROUND_PX = 160, 120  # whatever the picture's shape; row by row, the first pixel in the highest bit
BACKGROUND_BYTES = BACKGROUND_PX[0] * BACKGROUND_PX[1] // 8
BACKGROUND_EVERY_S = 1.0
