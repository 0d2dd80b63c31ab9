"""Messages and progress on standard error, and results on standard output."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import audiolect

Item = TypeVar("Item")
MOST_ROWS_STYLED = 2000
DRAW_EVERY_SECONDS = 0.1
LOG_EVERY_SECONDS = 30.0
"""Where there is no terminal for a bar, as in a batch job, progress is a line this often."""
FRAMES_AN_HOUR = 360_000


def printable(value: object) -> str:
    """Users' text with its control characters spelled out, so that a terminal does not obey them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


class _Printing(logging.Handler):
    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._show = show

    def emit(self, record: logging.LogRecord) -> None:
        self._show(self.format(record))


class Run:
    """One command's common options, and the display of its progress and failures."""

    def __init__(self, jobs: int | None, seed: int, quiet: bool, reading: Mapping[str, Any]) -> None:
        self.jobs, self.seed, self.quiet, self.reading = jobs, seed, quiet, reading
        self.failures: set[str] = set()
        self._bars: Any = None
        self._logged = time.monotonic()

    def read(self, *paths: str, **more: Any) -> "audiolect.Corpus":
        """The corpus that the paths name, read with the command's `reading_options` and any `more`."""
        return audiolect.read_corpus(*paths, **{**self.reading, **more})

    def track(
        self, items: Iterable[Item], count: int, description: str, frames: Sequence[int] | None
    ) -> Iterator[Item]:
        if self.quiet:
            yield from items
            return
        bars = self._progress_bars() if sys.stderr.isatty() else None
        task = bars and bars.add_task(description, total=count, status="")
        began, heard = time.monotonic(), 0
        try:
            for done, item in enumerate(items, 1):
                yield item
                heard, now = heard + (frames[done - 1] if frames else 0), time.monotonic()
                if now - self._logged > (DRAW_EVERY_SECONDS if bars else LOG_EVERY_SECONDS):
                    self._logged = now
                    left = timedelta(seconds=round((now - began) * (count - done) / done))
                    status = f"{heard / FRAMES_AN_HOUR:,.2f} h of audio done, " * bool(heard) + f"{left} left"
                    if bars:
                        bars.update(task, completed=done, status=status, refresh=True)
                    else:
                        self._print(f"{description}: {done / count:.0%}, {status}")
        finally:
            if bars:
                bars.remove_task(task)

    def _progress_bars(self) -> Any:
        if self._bars is None:
            from rich.console import Console
            from rich.progress import Progress

            columns: list[Any] = [*Progress.get_default_columns()[:-1], "{task.fields[status]}"]
            # Refreshing by itself takes a thread, and a process with two cannot be forked.
            self._bars = Progress(
                *columns,
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                auto_refresh=False,
            )
            self._bars.start()
        return self._bars

    def say(self, message: str) -> None:
        if not self.quiet:
            self._print(message)

    def fail(self, error: Exception) -> None:
        if str(error) not in self.failures:  # Several steps of a command may meet one bad file.
            self.failures.add(str(error))
            self._print(f"Error: {error}")

    @contextmanager
    def showing_logs(self) -> Iterator[None]:
        """Print audiolect's warnings and errors, even for a quiet run."""
        handler, logger = _Printing(self._print), logging.getLogger("audiolect")
        logger.addHandler(handler)
        try:
            yield
        finally:
            logger.removeHandler(handler)

    def close(self) -> None:
        if self._bars is not None:
            self._bars.stop()
            self._bars = None

    def show(self, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """A table for a person at a terminal, and CSV for anything else."""
        from audiolect.io.tables.writing import write_csv

        self.close()
        if not sys.stdout.isatty():
            write_csv(columns, rows, sys.stdout.buffer)
        elif len(rows) > MOST_ROWS_STYLED:
            for row in (columns, *rows):
                print(*map(printable, row), sep="\t")
        else:
            from rich.console import Console
            from rich.table import Table
            from rich.text import Text

            table = Table(box=None, pad_edge=False)
            for number, name in enumerate(columns):
                numeric = all(not isinstance(row[number], str) for row in rows)
                table.add_column(
                    Text(printable(name)), justify="right" if numeric else "left", overflow="fold"
                )
            for row in rows:
                table.add_row(*(Text("" if cell is None else printable(cell)) for cell in row))
            Console().print(table)

    @contextmanager
    def showing(self, columns: Sequence[str]) -> Iterator[Callable[[Sequence[Sequence[Any]]], None]]:
        """`show` for rows that come a few at a time. Unless a person is reading, they are not held."""
        from audiolect.io.tables.writing import write_csv

        held: list[Sequence[Any]] = []
        header: list[Sequence[str]] = [columns]

        def write(rows: Sequence[Sequence[Any]]) -> None:
            write_csv(header.pop() if header else None, rows, sys.stdout.buffer)

        yield held.extend if sys.stdout.isatty() else write
        if header:
            self.show(columns, held)

    def _print(self, message: str) -> None:
        print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)
