"""The dashboard's process. Its arguments are descriptors: the controller's pipe, the socket, a LastOrder."""

import asyncio
import os
import socket
import sys
import threading
import time
import traceback
from multiprocessing.connection import Connection

from trundle.tools.dashboard.last_order import LastOrder
from trundle.tools.dashboard.latest import Latest
from trundle.tools.dashboard.messages import FAREWELL_S, LONGEST_FAREWELL_S

NICENESS = 5  # where cores are few, the tick goes first


def main() -> None:
    os.nice(NICENESS)
    pipe = Connection(int(sys.argv[1]), writable=False)
    try:
        latest = Latest(pipe.recv())
    except EOFError:
        return
    threading.Thread(target=_follow, args=(pipe, latest), daemon=True).start()

    import uvicorn
    from starlette.concurrency import run_in_threadpool

    from trundle.tools.dashboard.api import make_app

    asyncio.run(run_in_threadpool(int))  # its first use imports much, and must not be a stop
    config = uvicorn.Config(
        make_app(latest, LastOrder(int(sys.argv[3]))),
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
    )
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[2]))])


def _follow(pipe: Connection, latest: Latest) -> None:
    try:
        while True:
            latest.take(pipe.recv())
    except (EOFError, OSError):
        if latest.has_ended and time.monotonic() - latest.looked_s < 2 * FAREWELL_S:
            time.sleep(FAREWELL_S)
            latest.gave_last_result.wait(LONGEST_FAREWELL_S - FAREWELL_S)
        os._exit(0)
    except Exception:  # noqa: BLE001 - better no dashboard than one that shows the past
        traceback.print_exc()
        os._exit(1)


if __name__ == "__main__":
    main()
