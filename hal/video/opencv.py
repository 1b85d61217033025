"""Is OpenCV there?"""

from trundle.hal.errors import BadInput

OLDEST = (4, 10)
INSTALL = "Install Trundle with its `vision` extra."


def require_opencv() -> None:
    try:
        import cv2
    except ImportError as error:
        raise BadInput(f"Video and tags need OpenCV ({error}). {INSTALL}") from error
    if tuple(map(int, cv2.__version__.split(".")[:2])) < OLDEST:
        needed = ".".join(map(str, OLDEST))
        raise BadInput(f"OpenCV {cv2.__version__} is older than {needed}. {INSTALL}")
