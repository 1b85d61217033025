"""Where pictures come from."""

import re
from pathlib import Path

from trundle.hal.addresses import HOST, URL
from trundle.hal.video.rpicam import is_rpicam

Source = int | str  # a device number; or a URL, a device's path or a file's

SCHEMES = ("rtsp", "rtsps", "http", "https", "tcp", "udp")


def is_stream(source: Source) -> bool:
    return isinstance(source, str) and "://" in source and not is_rpicam(source)


def parse_source(source: Source) -> Source:
    """As OpenCV needs it. Raises ValueError, whose message holds nothing of the source."""
    if isinstance(source, int):
        return source
    if is_rpicam(source):
        if not re.fullmatch(r"rpicam://\w+", source):  # a recording has a word in the number's place
            raise ValueError("a Raspberry Pi camera is rpicam:// and its number. See trundle ports")
        return source
    if not is_stream(source):
        name = Path(source).name  # a number in quotes has by now been taken for a path
        return int(name) if re.fullmatch("[0-9]{1,3}", name) and not Path(source).exists() else source
    url = URL.fullmatch(source)
    if not url or url[1].lower() not in SCHEMES:
        raise ValueError(
            f"a stream's address must begin with one of {', '.join(f'{it}://' for it in SCHEMES)}"
        )
    listens = url[1].lower() == "udp" and re.fullmatch("@?:[0-9]{1,5}", url[2])
    if not (listens or HOST.fullmatch(url[2].rpartition("@")[2])):
        raise ValueError("the address has no valid host and port. In a password, write / ? # as %2F %3F %23")
    return f"{url[1].lower()}://{url[2]}{url[3]}"
