"""Judging a time against its peers and its floor, and printing the verdicts."""

from typing import NamedTuple

from common import heading, row

PEER_GOAL, FLOOR_GOAL = 2.0, 1.3
JUDGED = ("Fastest peer", "Its s", "Times as fast", "Floor s", "Over floor", "Goal")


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

    cells, met = {"Fastest peer": "none"}, []
    verdict = "no peer; over the floor" if floor else "nothing to compare"
    if peers:
        peer = min(peers, key=lead)
        mark, verdict = ("> ", "**not shown**") if peer.at_least else ("", "**missed**")
        cells["Fastest peer"] = peer.name + f" ({figure(100 * peer.share)}%)" * (peer.share < 1)
        cells |= {"Its s": mark + figure(peer.seconds), "Times as fast": mark + figure(lead(peer))}
        met += ["peer"] * bool(lead(peer) >= PEER_GOAL)
    if floor:
        cells |= {"Floor s": figure(floor), "Over floor": figure(python / floor)}
        met += ["floor"] * bool(python / floor <= FLOOR_GOAL)
    return cells | {"Goal": f"met: {', '.join(met)}" if met else verdict}
