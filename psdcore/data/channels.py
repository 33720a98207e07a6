"""Picks one detector's events from a file that mixes several."""

import re

import numpy as np

from ..errors import DataError
from ..numerics.arrays import Mask
from .readers.table import Array

_PER_BOARD = 65536.0


def in_channel(boards: Array | None, channels: Array | None, wanted: int | str | None, among: Mask) -> Mask:
    """A mask of the events in the channel `wanted`: a number, "board:channel", or None if the file has only one."""
    if channels is None:
        if wanted is not None:
            raise DataError("channel: the file has no column of channels. Leave the channel out.")
        return among
    board_numbers = [] if boards is None else _present(boards, among)
    several = boards is not None and len(board_numbers) > 1
    codes = channels + _PER_BOARD * boards if several and boards is not None else channels
    present = _present(codes, among)
    if wanted is None and len(present) <= 1:
        return among

    # A file that names no board has only board 0.
    places = {code: divmod(code, _PER_BOARD) if several else ((board_numbers or [0])[0], code) for code in present}
    matching = [code for code, place in places.items() if wanted is not None and is_channel(*place, wanted)]
    if len(matching) == 1:
        return np.asarray(codes == matching[0])
    with_boards = several or ":" in str(wanted)
    listing = ", ".join(
        f"{board:g}:" * with_boards + f"{channel:g} ({np.count_nonzero(among & (codes == code)):,} events)"
        for code, (board, channel) in list(places.items())[:16]
    )
    absent = f'there is no "{wanted}", so ' * (wanted is not None and not matching)
    raise DataError(f"channel: {absent}choose one. The file holds {listing or 'none'}.")


def is_channel(boards: Array | float | None, channels: Array | float, wanted: int | str) -> Mask:
    """A mask of the entries that match `wanted`. A malformed or absent channel matches nothing, with no error."""
    asked = re.fullmatch(r"\s*(?:(\d+)\s*:\s*)?(-?\d+(?:\.\d+)?)\s*", str(wanted))
    if asked is None:
        return np.zeros(np.shape(channels), dtype=bool)
    on_board = asked[1] is None or np.equal(0 if boards is None else boards, float(asked[1]))
    return np.asarray(np.equal(channels, float(asked[2])) & on_board)


def _present(values: Array, among: Mask) -> list[float]:
    values = values if among.all() else values[among]
    distinct = values[:1] if (values == values[:1]).all() else np.unique(values)
    return list(distinct[np.isfinite(distinct)][:10_000].tolist())
