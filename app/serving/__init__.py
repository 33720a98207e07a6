"""Serves the dashboard, with a state of its own for each visitor."""

import asyncio
import errno
import logging
import signal
import socket
import sys
import threading
import warnings
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode, urlsplit

import panel as pn
from bokeh.core.templates import get_env
from bokeh.server.util import create_hosts_allowlist
from bokeh.settings import settings
from panel.io.application import build_applications
from panel.io.resources import get_dist_path
from panel.io.server import Server
from tornado.process import task_id
from tornado.web import HTTPError, RequestHandler
from tornado.websocket import WebSocketClosedError

from psdcore import PsdError

from ..assets import asset
from ..state import State
from ..state.catalogue import Catalogue
from ..views.dashboard import TABS, Dashboard
from . import memory
from .access import OpenAccess
from .login import PasswordLogin, cookie_secret
from .manual import ManualPage

_TEMPLATE = get_env().from_string(asset("page.html"))


@dataclass(frozen=True)
class Options:
    address: str = "127.0.0.1"
    port: int = 5006
    prefix: str = ""
    origins: tuple[str, ...] = ()
    password: str = field(default="", repr=False)
    catalogue: Catalogue = field(default_factory=Catalogue)
    open_browser: bool = False
    processes: int = 1


def serve(options: Options) -> None:
    """Run until interrupted or terminated."""
    # While one visitor's study computes, the others' small requests should wait for it only briefly.
    sys.setswitchinterval(2e-4)
    # Browsers describe some of our own models back to the server, which ignores them.
    warnings.filterwarnings("ignore", "reference already known")
    # Nothing here needs Bokeh's check of each new page, or Panel's questions to the browser.
    settings.perform_document_validation = False
    pn.config.browser_info = False
    # Curves hardly shrink, and packing them delays each move.
    settings.compression_level = 0
    # Before the processes fork, so that they share what this loads.
    _warm_up()
    memory.settle()
    _run(_listening(options), options)


def _page(catalogue: Catalogue) -> Any:
    document: Any = pn.state.curdoc
    # Panel sets this only where it served the page too. Another replica would send the visitor to a CDN for styles.
    document.template_variables["dist_url"] = get_dist_path(cdn=False)
    link = urlencode(pn.state.session_args, doseq=True)
    try:
        dashboard = Dashboard(State(catalogue=catalogue), link=link, embedded=False)
    except Exception:
        # Panel would show the visitor the traceback, and with it the server's paths.
        logging.getLogger(__name__).exception("The page could not be built")
        return pn.pane.Str("The page could not be built, through a fault in psdcore. The server's log has the details.")
    document.on_session_destroyed(lambda _: dashboard.close(), lambda _: memory.after_departure())
    document.template = _TEMPLATE
    return dashboard


class _Liveness(RequestHandler):
    """The liveness probe. It needs no login, and answers with or without the prefix."""

    def prepare(self) -> None:
        if self.request.path not in ("/liveness", f"{self.settings['psdcore_prefix']}/liveness"):
            raise HTTPError(404)

    def get(self) -> None:
        self.write({"alive": True})


def _unless_visitor_left(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Report an exception, unless it comes from a tab that closed in the middle of a redraw."""
    if not isinstance(context.get("exception"), WebSocketClosedError):
        loop.default_exception_handler(context)


def _warm_up() -> None:
    """Render the usual shapes of chart now, so that no visitor waits for them."""
    dashboard = Dashboard()
    for key in TABS:
        dashboard.state.tab = key


def _hosts(options: Options) -> list[str]:
    """Where the page may be reached. An origin without a port stands for both HTTP's and HTTPS's."""
    own = ["localhost", "127.0.0.1", options.address, *([socket.gethostname()] if options.address == "0.0.0.0" else [])]
    hosts = [f"{host}:{options.port}" for host in own if ":" not in host]
    for origin in options.origins:
        host = urlsplit(origin if "//" in origin else f"//{origin}").netloc
        hosts += [host] if ":" in host or host == "*" else [f"{host}:80", f"{host}:443"]
    return hosts


def _listening(options: Options) -> Server:
    """The server. With several processes this returns in each, while the first only hands connections to them."""
    prefix = f"/{options.prefix.strip('/')}".rstrip("/")
    access: dict[str, Any] = (
        {"auth_provider": PasswordLogin(options.password, prefix), "cookie_secret": cookie_secret(options.password)}
        if options.password
        else {"auth_provider": OpenAccess(prefix)}
    )
    try:
        origins = create_hosts_allowlist(_hosts(options), options.port)
    except ValueError as error:
        raise PsdError(f"Check the origins: {error}.") from None
    pages: Any = {"/": lambda: _page(options.catalogue)}
    try:
        return Server(
            build_applications(pages, title="psdcore: pulse shape discrimination", location=False),
            address=options.address,
            port=options.port,
            num_procs=options.processes,
            prefix=prefix,
            psdcore_prefix=prefix,
            allow_websocket_origin=origins,
            extra_patterns=[("/manual/(.+)", ManualPage)],
            default_handler_class=_Liveness,
            include_headers=[],
            include_cookies=[],
            check_unused_sessions_milliseconds=3000,
            compress_response=False,
            # Otherwise the system holds each answer in a drag for 40 ms, in case more follows.
            websocket_nodelay=True,
            **access,
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise PsdError(f"Port {options.port} is in use. Choose another with --port.") from None
        raise PsdError(f"Cannot listen on {options.address}, port {options.port}: {error.strerror}.") from None


def _run(server: Server, options: Options) -> None:
    loop, stopped = asyncio.get_event_loop(), asyncio.Event()
    loop.set_exception_handler(_unless_visitor_left)
    # Bokeh builds pages and takes edits on these threads. With several, they only fight for the interpreter.
    loop.set_default_executor(ThreadPoolExecutor(1))
    for number in (signal.SIGINT, signal.SIGTERM):
        # Windows has no such handlers; there Ctrl+C arrives as KeyboardInterrupt.
        with suppress(NotImplementedError):
            loop.add_signal_handler(number, stopped.set)
    server.start()
    if not task_id():
        host = "localhost" if options.address in ("0.0.0.0", "::", "::1") else options.address
        url = f"http://{host}:{server.port}{server.prefix}/"
        print(f"psdcore is at {url}  (Ctrl+C stops it)", flush=True)
        if options.open_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    loop.run_until_complete(stopped.wait())
    # Bokeh reports each connection that is cut from here on as a fault.
    logging.getLogger("tornado.application").disabled = True
    server.stop(wait=False)
