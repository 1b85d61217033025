"""A sweeper's map as one PNG, for a front end that cannot draw."""

import cmath
import io
from collections.abc import Iterable, Sequence

from PIL import Image, ImageDraw

from trundle.controller.world.floor_grid import CELL_M
from trundle.tools.sweep.floor_map import FloorMap, runs
from trundle.tools.sweep.pictures import BLANK, INK, KEY, PATH, WALL

SIDE_PX, LEAST_SIDE_M, WALL_M = 720, 3.0, 0.05
ROOM_COLOURS = ("#cfe3f7", "#f7e3c6", "#e3d7f4", "#f6d5da", "#f1efc2", "#d3dbe3")
ROBOT, DOCK, ZONE = "#1f6feb", "#1a7f37", "#cf222e"


def draw_map(shown: FloorMap, radius_m: float) -> bytes:
    west, south, wide, high = shown.box_m()
    scale = SIDE_PX / max(wide, high, LEAST_SIDE_M)
    picture = Image.new("RGB", (round(scale * wide), round(scale * high)), KEY[BLANK][1])
    pen, rooms = ImageDraw.Draw(picture, "RGBA"), shown.rooms()

    def at(points_m: Iterable[Sequence[float]]) -> list[tuple[float, float]]:
        return [(scale * (it[0] - west), scale * (south + high - it[1])) for it in points_m]

    def disc(middle_m: Sequence[float], size_m: float, colour: str) -> None:
        x, y = middle_m[:2]
        pen.ellipse(at([(x - size_m, y + size_m), (x + size_m, y - size_m)]), colour)

    for room in rooms:
        for column, row, length in runs(room.cells.cells):
            x, y = CELL_M * (room.cells.west + column), CELL_M * (room.cells.south + row)
            pen.rectangle(
                at([(x, y + CELL_M * length), (x + CELL_M, y)]), ROOM_COLOURS[room.number % len(ROOM_COLOURS)]
            )
    x, y, across, up = shown.clean_box_m()
    size = round(scale * across), round(scale * up)
    clean, (corner,) = (
        shown.clean_picture().resize(size, Image.Resampling.NEAREST).convert("RGBA"),
        at([(x, y + up)]),
    )
    picture.paste(clean, (round(corner[0]), round(corner[1])), clean)
    if path := at(shown.path_m()):
        pen.line(path, f"{PATH}90")
    for wall_m in shown.walls_m():
        pen.line(at(wall_m), KEY[WALL][1], max(1, round(WALL_M * scale)))
    for zone in (*shown.fixed_zones, *shown.drawn_zones):
        pen.polygon(at(zone), f"{ZONE}50", ZONE)
    if shown.dock:
        disc(shown.dock, 1.25 * radius_m, DOCK)
    if pose := shown.pose:
        nose_m = complex(*pose[:2]) + cmath.rect(radius_m, pose[2])
        disc(pose, radius_m, ROBOT)
        pen.line(at([pose, (nose_m.real, nose_m.imag)]), "white", 3)
    for room in rooms:
        pen.text(at([room.middle_m])[0], room.name, INK, anchor="mm", font_size=20)
    data = io.BytesIO()
    picture.save(data, "png", compress_level=3)
    return data.getvalue()
