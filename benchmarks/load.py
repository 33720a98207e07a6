"""A class of thirty on one server, on loopback. Run `python -m benchmarks.load`; it takes about five minutes.

One visitor is Chromium, timed from a key press to painted plots. The others speak the page's protocol without a
browser, since thirty would not fit beside the server; they are timed until their move is answered, which
follows the new plots.
"""

import asyncio
import json
import re
import threading
import time
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

from tests.browser.harness import BROWSER_FLAGS, find_browser, serving

from .page import Slider
from .timing import megabytes

_CLASS = 30
_MOVES = 40
_VISITS = 300


class Visitor:
    async def join(self, url: str) -> Visitor:
        page = (await AsyncHTTPClient().fetch(url, request_timeout=60)).body.decode()
        token = re.findall(r'"token": ?"([^"]+)"', page)[0]
        self._socket = await websocket_connect(
            url.partition("?")[0].replace("http", "ws") + "ws", subprotocols=["bokeh", token]
        )
        self._socket.protocol.set_nodelay(True)  # As browsers do.
        await self._until("ACK", 1)
        await self._send("PULL-DOC-REQ", {})
        self.document = await self._until("roots", 1)
        await self._tell("document_ready", [])
        return self

    def slider(self, name: str) -> str:
        """The id of the widget whose slider has that name."""
        before = self.document[: self.document.index(f'type=\\"range\\" aria-label=\\"{name}\\"')]
        return str(re.findall(r'ReactiveESM","id":"(\w+)"', before)[-1])

    async def edit(self, widget: str, key: str, value: float) -> None:
        entries = [["model", {"id": widget}], ["data", {"type": "map", "entries": [["key", key], ["value", value]]}]]
        await self._tell("data_event", entries)

    async def fill_sidebar(self) -> None:
        """Ask for the open sections below the first screen, as a browser does a moment later."""
        late = re.findall(r'"id":"(\w+)","attributes":{[^{}]*"starts_open":true,(?!"wanted":true)', self.document)
        for section in late:
            change = {"kind": "ModelChanged", "model": {"id": section}, "attr": "wanted", "new": True}
            await self._send("PATCH-DOC", {"events": [change]})
        await self._until('"attr":"children"', len(late))

    async def _tell(self, name: str, entries: list[Any]) -> None:
        event = {"type": "event", "name": name, "values": {"type": "map", "entries": entries}}
        await self._send(
            "PATCH-DOC", {"events": [{"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}]}
        )

    async def moves(self, seed: int) -> list[float]:
        """About one a second, out of step with the others, and each to a new total."""
        rng = np.random.default_rng(seed)
        await asyncio.sleep(rng.random())
        slider, times = self.slider("Total"), []
        for _ in range(_MOVES):
            started = time.perf_counter()
            await self.edit(slider, "slide", round(rng.uniform(190, 350), 1))
            await self._until('"answered"', 1)
            times.append(time.perf_counter() - started)
            await asyncio.sleep(max(rng.uniform(0.8, 1.2) - times[-1], 0))
        return times

    def leave(self) -> None:
        self._socket.close()

    async def _send(self, kind: str, content: Any) -> None:
        for part in ({"msgid": str(time.perf_counter_ns()), "msgtype": kind}, {}, content):
            await self._socket.write_message(json.dumps(part))

    async def _until(self, marker: str, count: int) -> str:
        while True:
            message = await asyncio.wait_for(self._socket.read_message(), 60)
            if message is None:
                raise ConnectionError("The server closed the connection.")
            if isinstance(message, str) and (count := count - message.count(marker)) <= 0:
                return message


def in_browser(url: str, ready: threading.Event) -> list[float]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(), args=BROWSER_FLAGS)
        slider, times = Slider(browser, url, "Total"), []
        ready.set()
        for _ in range(_MOVES - 4):
            times.append(slider.move() / 1e3)
            time.sleep(0.55)
        return times


def p95(times: Any) -> float:
    return 1e3 * float(np.quantile(times, 0.95))


async def run(url: str, server: Any) -> None:
    AsyncHTTPClient.configure(None, max_clients=_CLASS)
    lone = await Visitor().join(url)
    alone, painted_alone = p95(await lone.moves(0)), p95(await asyncio.to_thread(in_browser, url, threading.Event()))
    before, started = megabytes(server), time.perf_counter()
    visitors = await asyncio.gather(*(Visitor().join(url) for _ in range(_CLASS)))
    print(f"{_CLASS} visitors joined in {time.perf_counter() - started:.1f} s (wanted 10 s)")
    await asyncio.gather(*(each.fill_sidebar() for each in visitors))
    print(f"Their sidebars were whole after {time.perf_counter() - started:.1f} s")
    ready = threading.Event()
    browser = asyncio.create_task(asyncio.to_thread(in_browser, url, ready))
    await asyncio.to_thread(ready.wait, 60)
    together = p95(await asyncio.gather(*(each.moves(seed) for seed, each in enumerate(visitors[1:]))))
    painted = p95(await browser)
    print(
        f"p95 to paint: {painted_alone:.0f} ms alone, {painted:.0f} ms in class: "
        f"{painted / painted_alone:.1f}x (wanted 3x)"
    )
    print(f"p95 to receive: {alone:.0f} ms alone, {together:.0f} ms in class")
    print(f"Memory: {(megabytes(server) - before) / _CLASS:.1f} MB a visitor (wanted 10 MB)")
    for visitor in visitors:
        visitor.leave()

    # These plots take many seconds.
    heavy = await Visitor().join(
        url + "?tab=bands&noise=poisson&background.fraction_spread=0.01&cut=leakage&light_yield=900"
    )
    print(f"p95 of a move beside one visitor's heavy work: {p95(await lone.moves(0)):.0f} ms", flush=True)
    heavy.leave()

    sizes = []
    for visit in range(1, _VISITS + 1):
        (await Visitor().join(url)).leave()
        await asyncio.sleep(0.2)
        if visit % 50 == 0:
            sizes.append(f"{megabytes(server):.0f}")
    print(f"Memory after each 50 of {_VISITS} visits: {', '.join(sizes)} MB")


if __name__ == "__main__":
    with serving() as process:
        asyncio.run(asyncio.wait_for(run(process.url, process), 600))
