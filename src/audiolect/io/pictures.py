"""Saving pictures that have users' text in them."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from audiolect.core.files import PathName, replacing
from audiolect.io.tables.writing import encode, output_ending

PICTURE_ENDINGS = (".png", ".svg", ".pdf")
MOST_NAMED = 150


def name_ticks(axis: Any, names: Sequence[str], **style: Any) -> None:
    step = -(-len(names) // MOST_NAMED)
    texts = [" ".join(encode(name).decode(errors="replace").split()) or "(empty)" for name in names[::step]]
    axis.set_ticks(
        range(0, len(names), step), [text if len(text) < 50 else f"…{text[-48:]}" for text in texts], **style
    )


@contextmanager
def saved_figure(path: PathName, width: float, height: float) -> Iterator[Any]:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # Dollar signs in a label are not mathematics, and a script that the font lacks is no reason to warn.
    with (
        rc_context({"text.parse_math": False}),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        figure = Figure((width, height), layout="constrained")
        yield figure
        with replacing(path) as file:
            figure.savefig(file, format=output_ending(path, PICTURE_ENDINGS)[1:], dpi=120)
