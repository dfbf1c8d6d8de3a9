"""The dashboard's web server. It listens on loopback, and answers its own pages alone."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from bokeh.server.tornado import BokehTornado
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPServerRequest
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets
from tornado.routing import AnyMatches, Matcher, Rule, RuleRouter
from tornado.web import Application, ErrorHandler

from streamopn.model.errors import OutputError
from streamopn.view.following import Following
from streamopn.view.page.live import REDRAW_SECONDS, LivePage

HOSTS = ("127.0.0.1", "localhost")


class _OwnRequests(Matcher):
    """A foreign Host is a site whose name was made to point here. A foreign Origin is another site's page."""

    def match(self, request: HTTPServerRequest) -> dict[str, Any] | None:
        own = f"http://{request.host}"
        embedded = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and (
            request.headers.get("Sec-Fetch-Dest") != "document"
        )
        return (
            {}
            if request.host_name in HOSTS and request.headers.get("Origin", own) == own and not embedded
            else None
        )


def serve(following: Following, port: int, ready: Callable[[str], None], stop: threading.Event) -> None:
    """Serve until `stop` is set. `ready` gets the address; a `port` of 0 is any free one."""
    # A refused request or a closed tab is no news to the user.
    for name in ("tornado", "bokeh.server"):
        logging.getLogger(name).setLevel(logging.ERROR)
    asyncio.run(_serve(following, port, ready, stop))


async def _serve(
    following: Following, port: int, ready: Callable[[str], None], stop: threading.Event
) -> None:
    try:
        sockets = bind_sockets(port, HOSTS[0])
    except OSError as error:
        raise OutputError(
            f"cannot listen on port {port}: {error.strerror}; choose another with --port"
        ) from None
    pages = BokehTornado(lambda document: LivePage(document, following), extra_websocket_origins=HOSTS)
    refusal = Application(default_handler_class=ErrorHandler, default_handler_args={"status_code": 403})
    server = HTTPServer(RuleRouter([Rule(_OwnRequests(), pages), Rule(AnyMatches(), refusal)]))
    server.add_sockets(sockets)
    pages.initialize(IOLoop.current())
    pages.start()
    following.read()
    ready(f"http://{HOSTS[0]}:{sockets[0].getsockname()[1]}/")
    while not stop.is_set():
        await _read(following, 0.1)
    # The open pages keep their last picture, so let it be the run's last.
    await _read(following, 3 * REDRAW_SECONDS if pages.get_sessions("/") else 0)
    # The pages' own tasks end with the event loop.
    server.stop()


async def _read(following: Following, seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        await asyncio.sleep(0 if following.read() else 0.02)
