"""Notices a camera that is turned, however slowly, from where its picture's background lies.

Each tile of the picture is compared with the one that the site remembers, and the tiles vote. So people,
furniture and the robot itself do not count.
"""

import numpy as np
from numpy.typing import NDArray

from trundle.hal.background import BACKGROUND_BYTES, BACKGROUND_PX

TILE_PX, PADDED_PX = 40, 64
TILES = [
    np.s_[top : top + TILE_PX, left : left + TILE_PX]
    for top in range(0, BACKGROUND_PX[1], TILE_PX)
    for left in range(0, BACKGROUND_PX[0], TILE_PX)
]
LEAST_EDGES = 20  # pixels, in a tile that has a vote
MATCH, CLEAR_LEAD = 0.5, 0.12  # correlations
LEAST_VOTES = 4
SETTLED_ROUNDS = 30
_IN_PLACE = np.ix_([-1, 0, 1], [-1, 0, 1])  # within about 1% of the picture's width

Edges = NDArray[np.uint8]


class BackgroundWatch:
    def __init__(self) -> None:
        self._newest = self._earlier = b""
        self._rounds = 0
        self._votes: list[bool | None] = []  # for each tile so far: has it moved?

    def see(self, background: bytes) -> None:
        if not self._newest and len(background) == BACKGROUND_BYTES:
            self._newest, self._votes = background, []

    def compare(self, known: bytes | None) -> tuple[bytes | None, bool]:
        """One tile on each call. Returns the background to remember, and whether the camera has moved."""
        if not self._newest:
            return known, False
        if known is None or len(known) != BACKGROUND_BYTES:
            known, self._newest = self._newest, b""
            return known, False
        then, now = _edges(known), _edges(self._newest)
        tile = TILES[len(self._votes)]
        self._votes.append(_has_moved(then[tile], now[tile]))
        if len(self._votes) < len(TILES):
            return known, False
        newest, self._newest = self._newest, b""
        moved = [tile for tile, vote in zip(TILES, self._votes, strict=True) if vote]
        if len(moved) >= max(LEAST_VOTES, self._votes.count(False) + 1) and _are_spread(moved):
            return newest, True
        self._rounds += 1
        if self._rounds % SETTLED_ROUNDS == 1:
            if self._earlier and not moved:
                known = self._with_changes(then, now, _edges(self._earlier))
            self._earlier = newest
        return known, False

    def _with_changes(self, known: Edges, now: Edges, earlier: Edges) -> bytes:
        """Where the room no longer looks as it did, and has stayed so, its new look is remembered."""
        for tile, vote in zip(TILES, self._votes, strict=True):
            lasting = (now[tile] & earlier[tile]).sum()
            if vote is None and lasting >= max(LEAST_EDGES, MATCH * (now[tile] | earlier[tile]).sum()):
                known[tile] = now[tile]
        return np.packbits(known).tobytes()


def _edges(background: bytes) -> Edges:
    return np.unpackbits(np.frombuffer(background, np.uint8)).reshape(BACKGROUND_PX[::-1])


def _are_spread(tiles: list[tuple[slice, slice]]) -> bool:
    """Over more of the picture than a person or a rug covers."""
    tops, lefts = [it[0].start for it in tiles], [it[1].start for it in tiles]
    return bool(max(tops) - min(tops) >= TILE_PX and max(lefts) - min(lefts) >= 2 * TILE_PX)


def _has_moved(then: Edges, now: Edges) -> bool | None:
    """None if they do not show the same thing."""
    if min(then.sum(), now.sum()) < LEAST_EDGES:
        return None
    pair = np.array([then - then.mean(), now - now.mean()], np.float32)
    spectra = np.fft.rfft2(pair, (PADDED_PX, PADDED_PX))
    correlations = np.fft.irfft2(spectra[0] * spectra[1].conj())
    correlations /= np.linalg.norm(pair[0]) * np.linalg.norm(pair[1]) + 1e-9
    best = correlations.max()
    return bool(best - correlations[_IN_PLACE].max() > CLEAR_LEAD) if best > MATCH else None
