"""A class of thirty on one server, on loopback. Run `python -m benchmarks.load`; it takes about three minutes.

Each visitor speaks the page's protocol without a browser, since thirty browsers would not fit beside the
server. Its times are those from sending a move to holding all five new plots.
"""

import asyncio
import json
import re
import time
from typing import Any

import numpy as np
import psutil
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

from tests.browser.harness import serving

_CLASS = 30
_MOVES = 15
_VISITS = 300


class Visitor:
    async def join(self, url: str) -> "Visitor":
        page = (await AsyncHTTPClient().fetch(url, request_timeout=60)).body.decode()
        token = re.findall(r'"token": ?"([^"]+)"', page)[0]
        self._socket = await websocket_connect(
            url.partition("?")[0].replace("http", "ws") + "ws", subprotocols=["bokeh", token]
        )
        await self._send("PULL-DOC-REQ", {})
        self.document = await self._until("layout_name", 1)
        return self

    def form(self, layout: str) -> str:
        """The id of the form with that layout."""
        before = self.document[: self.document.index(f'"layout_name":"{layout}"')]
        return str(re.findall(r'ReactiveESM","id":"(\w+)"', before)[-1])

    async def edit(self, form: str, key: str, value: str) -> None:
        entries = [["model", {"id": form}], ["data", {"type": "map", "entries": [["key", key], ["value", value]]}]]
        event = {"type": "event", "name": "data_event", "values": {"type": "map", "entries": entries}}
        await self._send(
            "PATCH-DOC", {"events": [{"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}]}
        )

    async def moves(self, delay: float) -> list[float]:
        await asyncio.sleep(delay)
        form, times = self.form("compact"), []
        for move in range(_MOVES):
            started = time.perf_counter()
            await self.edit(form, "total", str(201 + move))
            await self._until('"attr":"frame"', 5)
            times.append(time.perf_counter() - started)
            await asyncio.sleep(max(1 - times[-1], 0))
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


def p95(times: Any) -> float:
    return 1e3 * float(np.quantile(times, 0.95))


async def run(url: str, server: Any) -> None:
    def megabytes() -> float:
        return float(server.memory_info().rss / 1e6)

    AsyncHTTPClient.configure(None, max_clients=_CLASS)
    lone = await Visitor().join(url)
    alone = p95(await lone.moves(0))
    before, started = megabytes(), time.perf_counter()
    visitors = await asyncio.gather(*(Visitor().join(url) for _ in range(_CLASS)))
    print(f"{_CLASS} visitors joined in {time.perf_counter() - started:.1f} s (wanted 10 s)")
    delays = np.random.default_rng(0).random(_CLASS)
    together = p95(await asyncio.gather(*(each.moves(delay) for each, delay in zip(visitors, delays, strict=True))))
    print(f"p95 of a move: {alone:.0f} ms alone, {together:.0f} ms together: {together / alone:.1f}x (wanted 3x)")
    print(f"Memory: {(megabytes() - before) / _CLASS:.1f} MB a visitor (wanted 10 MB)")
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
            sizes.append(f"{megabytes():.0f}")
    print(f"Memory after each 50 of {_VISITS} visits: {', '.join(sizes)} MB")


if __name__ == "__main__":
    with serving() as process:
        asyncio.run(asyncio.wait_for(run(process.url, psutil.Process(process.pid)), 600))
