"""Messages and progress on standard error, and results on standard output."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
MOST_ROWS_STYLED = 2000


def printable(value: object) -> str:
    """Users' text with its control characters spelled out, so that a terminal does not obey them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


class Run:
    """One command's common options, and the display of its progress and failures."""

    def __init__(self, jobs: int | None, seed: int, quiet: bool) -> None:
        self.jobs, self.seed, self.quiet = jobs, seed, quiet
        self.failures: set[str] = set()
        self._bars: Any = None

    def track(self, items: Iterable[Item], count: int, description: str) -> Iterator[Item]:
        if self.quiet or not sys.stderr.isatty():
            yield from items
            return
        if self._bars is None:
            from rich.console import Console
            from rich.progress import MofNCompleteColumn, Progress

            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            self._bars = Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bars.start()
        bars = self._bars
        task = bars.add_task(description, total=count)
        try:
            for item in items:
                yield item
                bars.advance(task)
        finally:
            bars.remove_task(task)

    def say(self, message: str) -> None:
        if not self.quiet:
            self._print(message)

    def fail(self, error: Exception) -> None:
        if str(error) not in self.failures:  # Several steps of a command may meet one bad file.
            self.failures.add(str(error))
            self._print(f"Error: {error}")

    def close(self) -> None:
        if self._bars is not None:
            self._bars.stop()
            self._bars = None

    def show(self, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """A table for a person at a terminal, and CSV for anything else."""
        from audiolect.report.tables import write_csv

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

    def _print(self, message: str) -> None:
        print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)
