"""The command that serves the dashboard."""

import os
import re
import sys
from argparse import ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from psdcore import PsdError

from .arguments import command

_USUAL_PROCESSES, _MAX_PROCESSES = 4, 64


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
    option("prefix", "", "the path under which a proxy passes the page on, such as /psd")
    option("password", "", "ask for this password; in the environment it stays out of the list of processes")
    option("lessons", "", "a folder of your own lessons", metavar="DIR")
    # Windows cannot fork, and macOS not safely.
    processes = min(os.process_cpu_count() or 1, _USUAL_PROCESSES) if sys.platform == "linux" else 1
    option("processes", str(processes), f"how many share the visitors, here {processes} by default", type=_processes)
    parser.add_argument(
        "--scenario", action="append", metavar="FILE", help="offer this as a preset; may be repeated [PSDCORE_SCENARIO]"
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open the page")


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise ArgumentTypeError(f'"{text}" is not a port from 1 to 65535')
    return int(text)


def _processes(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= _MAX_PROCESSES:
        raise ArgumentTypeError(f'"{text}" is not a number from 1 to {_MAX_PROCESSES}')
    if int(text) > 1 and sys.platform != "linux":
        raise ArgumentTypeError("several processes need Linux")
    return int(text)


def serve(arguments: Namespace) -> None:
    """Serve the dashboard, and open it."""
    # Arrow's own allocator keeps tens of megabytes after a large upload. It reads this when it is imported.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from ..state.catalogue import Catalogue

    if not re.fullmatch(r"[\w/-]*", arguments.prefix, re.ASCII):
        raise PsdError("The prefix may hold only letters, digits, hyphens, underscores and slashes.")
    files = arguments.scenario or filter(None, os.environ.get("PSDCORE_SCENARIO", "").split(os.pathsep))
    catalogue = Catalogue.with_own(list(map(Path, files)), Path(arguments.lessons) if arguments.lessons else None)
    from .. import serving  # Panel takes seconds to import, and no other command needs it.

    # Without a desktop, Python would start a text-mode browser in the server's terminal.
    desktop = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    serving.serve(
        serving.Options(
            address=arguments.address,
            port=arguments.port,
            processes=arguments.processes,
            prefix=arguments.prefix,
            password=arguments.password,
            catalogue=catalogue,
            origins=tuple(arguments.origins.replace(",", " ").split()),
            open_browser=desktop and not arguments.no_browser,
        )
    )
