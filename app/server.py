"""Serves the dashboard, with a state of its own for each visitor."""

import asyncio
import errno
import signal
import webbrowser
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import panel as pn
from bokeh.core.templates import get_env
from bokeh.document import Document
from tornado.ioloop import IOLoop
from tornado.websocket import WebSocketClosedError

from psdcore import PsdError

from .assets import asset
from .views.dashboard import TABS, Dashboard


@dataclass(frozen=True)
class Options:
    address: str = "127.0.0.1"
    port: int = 5006
    origins: tuple[str, ...] = ()
    open_browser: bool = False


def _page() -> Any:
    document: Document = pn.state.curdoc
    arguments = {key: values for key, values in pn.state.session_args.items() if not key.startswith("bokeh-")}
    dashboard = Dashboard(link=urlencode(arguments, doseq=True), embedded=False)
    document.on_session_destroyed(lambda _: dashboard.close())
    document.template = _TEMPLATE
    return dashboard


_TEMPLATE = get_env().from_string(asset("page.html"))


def _unless_visitor_left(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A tab that closes in the middle of a redraw is no fault."""
    if not isinstance(context.get("exception"), WebSocketClosedError):
        loop.default_exception_handler(context)


def _warm_up() -> None:
    """Render each shape of chart now, so that no visitor waits for it."""
    dashboard = Dashboard()
    for key in TABS:
        dashboard.state.tab = key


def serve(options: Options) -> None:
    """Run until interrupted or terminated."""
    asyncio.run(_serve(options))


async def _serve(options: Options) -> None:
    hosts = [f"{host}:{options.port}" for host in ("localhost", "127.0.0.1", options.address) if ":" not in host]
    _warm_up()
    asyncio.get_running_loop().set_exception_handler(_unless_visitor_left)
    try:
        server = pn.io.server.get_server(
            {"/": _page},
            port=options.port,
            address=options.address,
            loop=IOLoop.current(),
            websocket_origin=[*hosts, *options.origins],
            title="psdcore: pulse shape discrimination",
            location=False,
            liveness=True,
            verbose=False,
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise PsdError(f"Port {options.port} is in use. Choose another with --port.") from None
        raise PsdError(f"Cannot listen on {options.address}, port {options.port}: {error.strerror}.") from None
    server.start()
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # Windows has no such handlers; there Ctrl+C arrives as KeyboardInterrupt.
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    url = f"http://{'localhost' if options.address in ('0.0.0.0', '::') else options.address}:{server.port}/"
    print(f"psdcore is at {url}  (Ctrl+C stops it)", flush=True)
    if options.open_browser:
        asyncio.get_running_loop().run_in_executor(None, webbrowser.open, url)
    await stopped.wait()
    server.stop(wait=False)
