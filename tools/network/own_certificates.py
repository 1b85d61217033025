"""Certificates that one user's nodes share on one machine, so that nobody else can join them."""

import contextlib
import os
import stat
import tempfile
from pathlib import Path

from trundle.hal.errors import BadInput
from trundle.tools.config import certificate_files
from trundle.tools.files import naming

NAME = "node"
SERVICE_STATE = Path("/var/lib/trundle")  # systemd makes it for the example service


def own_certificates() -> tuple[Path, Path, Path]:
    """They are made on first use. A service's user may have no home to keep them in."""
    if os.access(Path.home(), os.W_OK):
        parent = Path.home() / ".local/state/trundle"
    elif os.access(SERVICE_STATE, os.W_OK):
        parent = SERVICE_STATE / "keys"
    else:
        parent = Path(f"/tmp/trundle-{os.getuid()}")
    folder = parent / "site"
    with naming(parent):
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = parent.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise BadInput("is open to other users, so its keys would not be private. Remove it")
        if not folder.exists():
            _make(folder)
    return certificate_files(folder, NAME)


def _make(folder: Path) -> None:
    try:
        from trundle.tools.network.certificates import certify
    except ImportError as error:
        raise BadInput("cannot be given certificates. Install Trundle with its `network` extra") from error
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        certify(Path(scratch, "site"), [NAME])
        with contextlib.suppress(OSError):  # another node has just made them
            Path(scratch, "site").rename(folder)
