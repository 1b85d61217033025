"""Round three points. Give it the config of a running controller, or its dashboard's address."""

import sys

from trundle.tools.api import connect

with connect(sys.argv[1]) as robot:
    for x, y in [(220, 160), (250, 130), (200, 120)]:
        robot.goto(x, y).wait(timeout_s=120)
        print("arrived at", robot.status().position_m, "m")
