"""Gives the columns of published data sets and of other tools the names that audiolect uses."""

import re
from datetime import datetime, timedelta
from pathlib import Path

from audiolect.io.folders import MEDIA_ENDINGS
from audiolect.io.tables.sheets import Row, header_among, widest

LABEL_HEADERS = (
    *(
        "label",
        "event_label",
        "event_labels",
        "scene_label",
        "labels",
        "annotation",
        "common name",
        "species",
    ),
    *("scientific name", "category", "class", "class name"),
)
_OTHER_NAMES = {
    "label": LABEL_HEADERS,
    "text": ("text", "sentence", "transcript", "transcription"),
    "speaker": ("speaker", "client_id", "speaker_id"),
}
_FILE_NAME = re.compile(r".*\.(txt|srt|vtt|csv|json|xml|docx?|pdf|textgrid)", re.IGNORECASE)
_PRESENT, _ABSENT = {"1", "1.0", "true"}, {"0", "0.0", "false"}
_DATE_HEADER = re.compile(r"(?<![a-z])(date|datetime|recorded|broadcast|aired)(?![a-z])")
_SERIAL_DATE = re.compile(r"([1-6]\d{4}(\.\d+)?)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_DCASE_HEADERS = {
    "w+": ["filename", "labels"],
    "wnnw*": ["filename", "onset", "offset", "event_label"],
    "wwnnw*": ["filename", "scene", "onset", "offset", "event_label"],
}
"""By whether each cell of a line is a word or a number."""


def dcase_headers(lines: list[list[str]]) -> list[str] | None:
    """DCASE's older lists have no header. After the file come a scene, or two times and an event, or both."""
    filled = [cells for cells in lines if any(cells)]
    if not filled or not all(Path(cells[0]).suffix.lower() in MEDIA_ENDINGS for cells in filled):
        return None
    shape = "".join("n" if re.fullmatch(r"\d+(\.\d+)?", cell) else "w" for cell in widest(filled))
    headers = next((names for form, names in _DCASE_HEADERS.items() if re.fullmatch(form, shape)), None)
    return headers and headers + [""] * (max(map(len, filled)) - len(headers))


def add_usual_columns(rows: list[Row], headers: list[str]) -> None:
    """Add `label`, `text` and `speaker` where other columns hold them. Those columns stay too."""
    if listed := header_among(headers, ("event_labels", "labels")):
        _separate_labels(rows, listed)
    for name, others in _OTHER_NAMES.items():
        header = None if name in headers else header_among(headers, others)
        if header and not _FILE_NAME.fullmatch(rows[0][1].get(header, "")):
            for _, cells in rows:
                cells[name] = cells.get(header, "")
    if headers[1:3] == ["start_time", "end_time"] and "label" not in rows[0][1]:
        _label_by_ones(rows, headers[3:])
    for header in filter(_DATE_HEADER.search, headers):
        _read_serial_dates(rows, header)


def _separate_labels(rows: list[Row], header: str) -> None:
    """DCASE and FSD50K part labels with commas, and JSON has lists."""
    if not any(re.search("[;|]", cells.get(header, "")) for _, cells in rows):
        for _, cells in rows:
            parts = cells.get(header, "").strip("[]").split(",")
            cells[header] = ";".join(part.strip(" '\"") for part in parts)


def _label_by_ones(rows: list[Row], classes: list[str]) -> None:
    """opensoundscape has a column of ones and zeros for each class."""
    marks = {cells.get(name, "").lower() for _, cells in rows for name in classes}
    if marks and marks <= _PRESENT | _ABSENT:
        for _, cells in rows:
            cells["label"] = ";".join(name for name in classes if cells[name].lower() in _PRESENT)


def _read_serial_dates(rows: list[Row], header: str) -> None:
    """A spreadsheet's date that has lost its format is a count of days."""
    if all(_SERIAL_DATE.fullmatch(cells.get(header, "")) for _, cells in rows):
        has_times = any("." in cells.get(header, "") for _, cells in rows)
        for _, cells in rows:
            if cells.get(header):
                when = _SPREADSHEET_EPOCH + timedelta(seconds=round(float(cells[header]) * 86_400))
                cells[header] = str(when if has_times else when.date())
