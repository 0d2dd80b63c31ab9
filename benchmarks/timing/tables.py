"""A time beside its fastest peer and its floor."""

from typing import NamedTuple

from common import heading, row

JUDGED = ("Fastest peer", "Its s", "Times as fast", "Floor s", "Over floor")


class Peer(NamedTuple):
    name: str
    seconds: float
    share: float = 1.0
    """Of the work, that it was given. `seconds` is already scaled up."""
    program: bool = False
    at_least: bool = False

    def after(self, seconds):
        """With the time of something that must be done first."""
        return self._replace(seconds=self.seconds + seconds)


class Table:
    def __init__(self, title, columns):
        self._columns = columns
        heading(title, "Work", "Input", *columns)

    def add(self, work, on, cells):
        row(work, on, *(cells.get(column, "") for column in self._columns))


def figure(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def judged(python, peers=(), floor=None, command=None):
    """The cells of `JUDGED`."""

    def lead(peer):
        return peer.seconds / (command if peer.program and command else python)

    cells = {"Fastest peer": "none"}
    if peers:
        peer = min(peers, key=lead)
        mark = "> " * peer.at_least
        cells["Fastest peer"] = peer.name + f" ({figure(100 * peer.share)}%)" * (peer.share < 1)
        cells |= {"Its s": mark + figure(peer.seconds), "Times as fast": mark + figure(lead(peer))}
    if floor:
        cells |= {"Floor s": figure(floor), "Over floor": figure(python / floor)}
    return cells
