"""The explorer: a local page for an archive. It needs the extra `web`."""

import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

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
    key: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Serve the explorer to this computer until interrupted.

    Parameters
    ----------
    archive : path
        A folder that `index` made.
    port : int, default 8750
        0 takes any free port.
    open_browser : bool, default False
        Whether to open the page in the default browser.
    key : bool, default True
        Whether the address holds a new random key, without which nothing is served. If not, every user of
        this computer can hear the recordings and change their labels.
    seed : int, default 0
        The seed of the choice of recordings to label, and of training.
    jobs : int, optional
        The threads that training uses. The default is all the cores.
    on_ready : callable, default print
        Is given the address, which ends with a slash, once requests can be made.

    Examples
    --------
    >>> def announce(address):
    ...     print(address.startswith("http://127.0.0.1:"))
    ...     raise KeyboardInterrupt  # as Ctrl+C does
    >>> audiolect.serve("archive", port=0, on_ready=announce)
    True
    """
    uvicorn = import_extra("uvicorn", "web")
    import_extra("starlette", "web")
    from audiolect.web.app import make_app
    from audiolect.web.session import Session

    require(0 <= port < 2**16, "the port must be from 0 to 65535")
    opened, secret = Archive(archive), secrets.token_hex(16) if key else ""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise AudiolectError(f"port {port} cannot be used ({cause}); choose another with --port") from None
    with listener, Session(opened, seed, jobs) as session, suppress(KeyboardInterrupt):
        # Connections inherit this. Without it a reply's body waits 40 ms for its header to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{secret}".removesuffix("/") + "/"
        on_ready(address)
        if open_browser:
            _open_privately(address, session.scratch)
        settings = uvicorn.Config(
            make_app(session, secret), log_level="warning", ws="none", timeout_graceful_shutdown=3
        )
        uvicorn.Server(settings).run([listener])


def _open_privately(address: str, folder: Path) -> None:
    """Every user can read a browser's arguments, so it is given a private file that leads to the address."""
    page = folder / "explorer.html"
    page.write_text(
        f'<!doctype html><meta http-equiv="refresh" content="0;url={address}"><a href="{address}">audiolect</a>'
    )
    # Some browsers do not return until they are closed.
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
