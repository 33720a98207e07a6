"""The command that serves the dashboard."""

import os
import sys
from argparse import ArgumentTypeError, Namespace
from typing import Any

from .arguments import command


def register(commands: Any) -> None:
    parser = command(commands, "serve", serve, scenario=False, formats=False)

    def option(name: str, default: str, about: str, **settings: Any) -> None:
        variable = f"PSDCORE_{name.upper().replace('-', '_')}"
        parser.add_argument(
            f"--{name}", default=os.environ.get(variable, default), help=f"{about} [{variable}]", **settings
        )

    option("address", "127.0.0.1", "the address to listen on; by default only this computer can connect")
    option("port", "5006", "the port, 5006 by default", type=_port)
    option("origins", "", "other hosts, with their ports, at which visitors reach the page, separated by commas")
    parser.add_argument("--no-browser", action="store_true", help="do not open the page")


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise ArgumentTypeError(f'"{text}" is not a port from 1 to 65535')
    return int(text)


def serve(arguments: Namespace) -> None:
    """Serve the dashboard, and open it."""
    from .. import server  # Panel takes seconds to import, and no other command needs it.

    # Without a desktop, Python would start a text-mode browser in the server's terminal.
    desktop = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    server.serve(
        server.Options(
            address=arguments.address,
            port=arguments.port,
            origins=tuple(arguments.origins.replace(",", " ").split()),
            open_browser=desktop and not arguments.no_browser,
        )
    )
