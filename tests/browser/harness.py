"""Starts a server and a browser, for the browser tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_browser():
    names = [os.environ.get("PSDCORE_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, ready_url, log, **options):
    process = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT, **options)
    try:
        deadline = time.monotonic() + 90
        while True:
            try:
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(ready_url, timeout=30).close()
                break
            except OSError:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command} did not start") from None
                time.sleep(0.2)
        yield process
    finally:
        process.terminate()
        process.wait(20)


@contextmanager
def serving(*arguments, port=None, prefix="", log=subprocess.DEVNULL, **options):
    """Yields the server's process, with its address as `url`."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}{prefix}/"
    command = [sys.executable, "-m", "psdcore_app", "serve", "--no-browser", "--port", str(port), *map(str, arguments)]
    with running(command, url + "liveness", log, **options) as process:
        process.url = url
        yield process


def wait_until_drawn(page):
    page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
