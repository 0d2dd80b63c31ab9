from pathlib import Path

import pytest

from audiolect.archive import Archive
from audiolect.archive.indexing import index
from audiolect.archive.playback import VirtualWav
from audiolect.archive.repeats import repeats
from audiolect.archive.searching import search


def test_every_format_is_indexed_found_and_played(real_data, tmp_path):
    errors, formats = [], real_data / "formats"
    index(formats, tmp_path, units=8, domains=4, sample_minutes=1, jobs=1, on_error=errors.append)
    assert {"empty.wav", "ten_ms.wav", "mp4_sample_video_only.mp4"} <= {
        Path(each.path).name for each in errors
    }
    archive = Archive(tmp_path)
    hits = search(archive, formats / "made/reference.flac", start=1, end=5)
    same = {Path(hit.path).name: hit.start for hit in hits if hit.match == "same"}
    for name in ("PHONE_CALL.WAV", "opposite_phase.flac", "cut_short.mp3", "timestamp_gap.mka"):
        assert same[name] == pytest.approx(1, abs=0.1)
    duplicates = {Path(each.path).name: each.group for each in repeats(archive) if each.kind == "duplicate"}
    assert duplicates["reference.flac"] == duplicates["right_only.flac"] != duplicates.get("cut_short.mp3")
    for place in range(len(archive)):
        wav = VirtualWav(archive.recording(place), archive.span(place)[1])
        for first in (0, wav.size // 2, wav.size - 2):
            assert len(b"".join(wav.read(first, wav.size))) == wav.size - first
