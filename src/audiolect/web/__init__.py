"""The explorer: a local page for an archive. It needs the extra `web`."""

import os
import socket
import webbrowser
from collections.abc import Callable
from contextlib import suppress

from audiolect.archive import Archive
from audiolect.core.errors import AudiolectError, import_extra, require
from audiolect.core.files import PathName

DEFAULT_PORT = 8750
_LOOPBACK = "127.0.0.1"


def serve(
    archive: PathName,
    *,
    port: int = DEFAULT_PORT,
    open_browser: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Serve the explorer to this computer until interrupted. `on_ready` gets its address; port 0 is any free one."""
    uvicorn = import_extra("uvicorn", "web")
    import_extra("starlette", "web")
    from audiolect.web.app import make_app

    require(0 <= port < 2**16, "the port must be from 0 to 65535")
    opened = Archive(archive)
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise AudiolectError(f"port {port} cannot be used ({cause}); choose another with --port") from None
    with listener, suppress(KeyboardInterrupt):
        # Connections inherit this. Without it a reply's body waits 40 ms for its header to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = make_app(opened, seed=seed, jobs=jobs)
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        on_ready(address)
        if open_browser:
            webbrowser.open(address)
        settings = uvicorn.Config(
            app, log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=3
        )
        uvicorn.Server(settings).run([listener])
