"""Reading and writing users' files, with errors that name the file."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from trundle.hal.errors import BadInput

MAX_TEXT_BYTES = 1024 * 1024


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn what goes wrong inside into one line that begins with the path."""
    try:
        yield
    except OSError as error:
        raise BadInput(
            f"{path}: {error.strerror or error}. Check the path, its permissions and the disk."
        ) from error
    except BadInput as error:
        raise BadInput(f"{path} {error}.") from error


def read_start(path: Path, most_bytes: int) -> bytes:
    """At most that much, however large the file. Call it inside `naming`."""
    require_plain(path)
    with path.open("rb") as file:
        return file.read(most_bytes)


def require_plain(path: Path) -> None:
    """Opening a pipe or a serial port by mistake would hang, or reset a board."""
    with contextlib.suppress(FileNotFoundError):
        if not stat.S_ISREG(path.stat().st_mode):
            raise BadInput("is a folder or a device, not a file")


def read_text(path: Path) -> str:
    with naming(path):
        data = read_start(path, MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise BadInput(f"is larger than {MAX_TEXT_BYTES} bytes, which is the limit for this kind of file")
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise BadInput("is not UTF-8 text. Save it again as UTF-8") from error


def check_writable(path: Path | None) -> None:
    """Refuse before long work, and not after it."""
    if path is not None:
        with naming(path):
            require_plain(path)
            if not os.access(path.resolve().parent, os.W_OK | os.X_OK):
                raise BadInput("cannot be written: its folder is missing or read-only")


def check_replaceable(path: Path, start: bytes, kind: str) -> None:
    """A slip of the arguments must not replace an image or a config: only a file that begins as ours will."""
    check_writable(path)
    with naming(path):
        if path.exists() and not start.startswith(read_start(path, len(start))):
            raise BadInput(f"exists and is not {kind}, so it is left alone. Choose another name")


def write_trace(path: Path, poses: Iterable[Sequence[float]]) -> None:
    check_replaceable(path, b"x_m,", "a trace")
    rows = (f"{x_m:.5f},{y_m:.5f},{heading_rad:.5f}\n" for x_m, y_m, heading_rad in poses)
    write_whole(path, ("x_m,y_m,heading_rad\n" + "".join(rows)).encode())


def write_whole(path: Path, *parts: bytes) -> None:
    """After a failure or a power cut, the file is the old one or the new one."""
    with naming(path):
        require_plain(path)
        target = path.resolve()
        temporary = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with temporary.open("wb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
