"""The process behind one video camera. One thread reads frames, and another tracks the newest of them."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable

import msgspec

from trundle.hal.addresses import public_name
from trundle.hal.background import BACKGROUND_EVERY_S
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Frame
from trundle.hal.video.messages import Report, Settings, to_line
from trundle.hal.video.opencv import require_opencv

ADVISE_AFTER_S = 2.0
PREVIEW_WIDTH_PX = 800  # at most: shrinking by a whole factor is four times as fast


def main() -> None:
    reports, telling = os.fdopen(os.dup(sys.stdout.fileno()), "wb"), threading.Lock()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # FFmpeg's own messages can hold the password
    preview_wanted = threading.Event()

    def tell(report: Report) -> None:
        with telling:
            reports.write(to_line(report))
            reports.flush()

    def listen() -> None:
        """The pipe closes when the controller ends, however it ends."""
        while sys.stdin.buffer.read(1):
            preview_wanted.set()

    settings = msgspec.json.decode(sys.stdin.buffer.readline(), type=Settings)
    threading.Thread(target=_or_exit, args=(listen,), daemon=True).start()
    try:
        require_opencv()
    except BadInput as error:
        tell(Report(trouble=str(error)))
    else:
        tell(Report())
        _track(settings, tell, preview_wanted)


def _track(settings: Settings, tell: Callable[[Report], None], preview_wanted: threading.Event) -> None:
    import cv2

    from trundle.hal.video.background import background_of
    from trundle.hal.video.capture import Shot, capture
    from trundle.hal.video.finder import shrink
    from trundle.hal.video.tracker import trackers_for

    cv2.setNumThreads(1)  # the other cores are the controller's
    markers = settings.markers or {str(settings.marker): settings.marker}
    trackers, arrived = trackers_for(markers, settings.blind), threading.Event()
    newest: deque[Shot] = deque(maxlen=1)

    def take(shot: Shot) -> None:
        newest.append(shot)
        arrived.set()

    threading.Thread(target=_or_exit, args=(lambda: capture(settings, take, tell),), daemon=True).start()
    advise_s: dict[str, float] = {}  # when to say why each is not seen
    background_s = -math.inf
    while arrived.wait():
        arrived.clear()
        if not newest:
            continue
        at_s, picture = newest.pop()
        seen, advice = {name: it for name, tracker in trackers.items() if (it := tracker.see(picture))}, None
        for name, tracker in trackers.items():
            if name in seen or name not in advise_s:
                advise_s[name] = at_s + ADVISE_AFTER_S
            elif at_s > advise_s[name] and not advice:
                unseen = f"The camera {public_name(settings.source)} does not see the marker ({name})."
                advice, advise_s[name] = f"{unseen} {tracker.why_unseen(picture)}", math.inf
        frame = Frame(at_s, picture.shape[1], picture.shape[0])
        frame = (
            frame._replace(markers=seen)
            if settings.markers
            else frame._replace(sighting=next(iter(seen.values()), None))
        )
        if at_s - background_s >= BACKGROUND_EVERY_S:
            frame, background_s = frame._replace(background=background_of(picture)), at_s
        tell(Report(frame, advice=advice))
        if preview_wanted.is_set():
            preview_wanted.clear()
            small = shrink(picture, math.ceil(frame.width_px / PREVIEW_WIDTH_PX))
            tell(Report(jpeg=cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()))


def _or_exit(work: Callable[[], object]) -> None:
    """When any thread ends, so does the process, without waiting for one that is stuck inside OpenCV."""
    try:
        work()
    finally:
        os._exit(1)


if __name__ == "__main__":
    _or_exit(main)
