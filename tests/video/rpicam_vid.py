"""Stands in for rpicam-vid, after its source: its options, its listing, its errors and its MJPEG.

`cameras.txt` beside it is the listing. It films `frame.jpg`, and notes its id and options in `filming`.
"""

import argparse
import json
import os
import signal
import sys
import time
from pathlib import Path

here = Path(sys.argv[0]).parent
parser = argparse.ArgumentParser()
for flag in ("list-cameras", "nopreview", "flush"):
    parser.add_argument(f"--{flag}", action="store_true")
for name, default in {
    "camera": 0,
    "timeout": 5000,
    "verbose": 1,
    "quality": 50,
    "width": 640,
    "height": 480,
}.items():
    parser.add_argument(f"--{name}", type=int, default=default)
parser.add_argument("--framerate", type=float, default=30)
parser.add_argument("--codec", default="h264", choices=["h264", "mjpeg", "yuv420", "libav"])
parser.add_argument("--mode")
parser.add_argument("--output")
options = parser.parse_args()

if options.list_cameras:
    print((here / "cameras.txt").read_text() or "No cameras available!")
    sys.exit()
if (here / "busy").exists():
    sys.exit("ERROR: *** failed to acquire camera /base/soc/i2c0mux/i2c@1/imx219@10 ***")
assert (options.codec, options.output, options.timeout, options.flush) == ("mjpeg", "-", 0, True)
(here / "filming").write_text(json.dumps(vars(options) | {"pid": os.getpid()}))
signal.signal(signal.SIGPIPE, lambda *_: None)
jpeg = (here / "frame.jpg").read_bytes()
while True:
    time.sleep(1 / options.framerate)
    if not (here / "stalled").exists():
        sys.stdout.buffer.write(jpeg)
        sys.stdout.buffer.flush()
