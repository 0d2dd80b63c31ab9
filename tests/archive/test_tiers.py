"""Tiers in an archive. Those that need no model are stand-ins here, so that the right answers are known."""

import wave
from pathlib import Path

import numpy as np
import pytest
from archive_material import SMALL, content

from audiolect.archive import Archive
from audiolect.archive.indexing import Indexed, analysis, index
from audiolect.archive.indexing.descriptions import description
from audiolect.archive.marks import Mark
from audiolect.archive.searching import search
from audiolect.core.tiers import TIERS, Tier
from audiolect.core.timeline import Detections, Timeline
from audiolect.detect.estimator import EventDetector
from audiolect.features import FrontEnd
from audiolect.pipeline.segmentation import segment


def planted(clip, names):
    """A talk has music throughout, two voices over it, and a dozen coughs. All else is noise."""
    is_talk, frames = clip.recording.path.name.startswith("talk"), clip.n_frames
    sounds = (
        [(0, frames, 1, 0.8), (0, 700, 0, 0.9), (840, 1400, 0, 0.7)] if is_talk else [(0, frames, 2, 0.6)]
    )
    coughs = [(100 * n, 100 * n + 20, 0, 0.5 + n / 100) for n in range(12 * is_talk)]

    def detections(rows, names):
        table = np.reshape(rows, (-1, 4))
        return Detections(*table[:, :3].T.astype(int), table[:, 3], names)

    voices = ([300, 700, 840, 1400], ["s1", "s2", "", "s1"]) if is_talk else ([frames], [""])
    found = {
        "sounds": detections(sounds, ["speech", "music", "noise"]),
        "speakers": Timeline(np.array(voices[0]), voices[1]),
        "coughs": detections(coughs, ["cough"]),
    }
    return {name: found[name] for name in names}


@pytest.fixture
def tiered(own_radio, monkeypatch):
    """The radio's archive, after a run of `index` that knows two newer tiers and one more."""
    for tier in (
        Tier("sounds", "", overlaps=True, needs_model=False, version=99),
        Tier("speakers", "", needs_model=False, per_recording=True, version=99),
        Tier("coughs", "", overlaps=True, needs_model=False),
    ):
        monkeypatch.setitem(TIERS, tier.name, tier)
    monkeypatch.setattr(analysis, "find_tiers", planted)
    for name in ("fingerprint", "recording_cues"):
        monkeypatch.delattr(analysis, name)
    assert index(own_radio / "radio.csv", own_radio / "index") == Indexed(0, 0, 21, 0, 0, 0)
    return Archive(own_radio / "index")


def spans(hits):
    return [(Path(hit.path).stem, hit.start, hit.end) for hit in hits]


def test_an_older_archive_gains_tiers_and_keeps_the_rest(tiered, radio):
    older = Archive(radio / "index")
    assert tiered.tier_names[-1] == "coughs"
    assert np.array_equal(tiered.positions, older.positions)
    assert content(tiered.catalogue.folder)[0][0] == content(radio / "index")[0][0]
    assert np.array_equal(tiered.timelines(0)["units"][:3], older.timelines(0)["units"][:3])
    sounds = tiered.timelines(0)["sounds"]
    assert (sounds.starts.tolist(), sounds.scores.tolist()) == ([0, 0, 840], [0.8, 0.9, 0.7])


def test_shares_and_speakers_are_columns(tiered):
    measures = set(tiered.own_columns) - {"domain", "label", "predicted", "path"}
    assert {name: (tiered.column(name)[0], tiered.column(name)[5]) for name in measures} == {
        "speech": ("0.9", "0"),
        "music": ("1", "0"),
        "noise": ("0", "1"),
        "speakers": ("2", "0"),
        "cough": ("0.17", "0"),
    }
    assert search(tiered, where=["speech>0.5", "speakers=2"]).total == 3


def test_a_class_lists_every_detection_by_its_score(tiered, cli):
    hits = search(tiered, label="cough")
    assert len(hits) == hits.total == 36 and {hit.match for hit in hits} == {"cough"}
    assert (spans(hits)[0], hits[0].score, hits[-1].score) == (("talk-0", 11, 11.2), 0.61, 0.5)
    result = cli("search", tiered.catalogue.folder, "--class", "speech", "--where", "year>1990", "--top", 1)
    assert len(result.rows) == 1 and "first 1 of 4" in result.stderr


def test_a_label_hides_the_sound_of_its_name(tiered):
    assert search(tiered, label="music").total == 3
    tiered.notes.set_label(int(tiered.ids[-1]), "Music")
    assert [hit.match for hit in search(tiered, label="music")] == ["label"]


def test_marks_name_a_voice_and_overrule_detections(tiered):
    marks = [Mark("speaker", 1, 2, "Ada"), Mark("rejected", 0, 0.2, "cough"), Mark("rejected", 1, 1.2, "dog")]
    tiered.notes.change_marks(int(tiered.ids[0]), marks)
    assert spans(search(tiered, label="ada")) == [("talk-0", 0, 3), ("talk-0", 8.4, 14)]
    assert search(tiered, label="cough").total == 35


def test_domains_are_described_by_what_is_heard_in_them(tiered):
    leaders = tiered.tier("domains").leading(len(tiered))
    talk, rain = (
        tiered.notes.terms[leaders[tiered.titles.index(name)]] for name in ("talk-0.wav", "rain-0.wav")
    )
    assert (talk.description, rain.description) == ("speech over music", "noise")
    assert "talk-0" in {name for name, *_ in spans(search(tiered, label="Speech over music"))}
    assert description(np.array([0, 5, 2, 0, 1, 0, 2, 0])) == "speech, or music"


def test_events_that_were_stored_as_a_timeline_stay_until_their_model_is_named(
    own_radio, sounds_model, monkeypatch
):
    media, output = own_radio / "media", own_radio / "index"
    with monkeypatch.context() as first_format:
        first_format.setitem(TIERS, "events", TIERS["events"]._replace(overlaps=False))
        index(media / "rain-0.wav", output, model=sounds_model, prune=True)
    assert index(media / "rain-0.wav", output).unchanged == 1
    assert Archive(output).timelines(0)["events"].scores is None
    assert [hit.match for hit in search(output, label="rain")] == ["predicted"]
    assert index(media / "rain-0.wav", output, model=sounds_model).changed == 1
    assert Archive(output).timelines(0)["events"].scores is not None


def test_a_detector_of_another_band_gives_the_archive_what_segment_gives(own_radio, cli, rng):
    rate, media = 96_000, own_radio / "bats"
    calls = [(0.5 + n, 0.8 + n, "bat") for n in range(7)]
    media.mkdir()
    for number in range(3):
        samples = 0.01 * rng.standard_normal(8 * rate)
        for start, end, _ in calls:
            time = np.arange(round(start * rate), round(end * rate))
            samples[time] += 0.2 * np.sin(2 * np.pi * 30_000 * time / rate)
        with wave.open(str(media / f"{number}.wav"), "wb") as file:
            file.setparams((1, 2, rate, 0, "NONE", ""))
            file.writeframes((samples * 32767).astype("<i2").tobytes())
    detector = EventDetector(n_networks=1, effort=0.5, front_end=FrontEnd.for_band("15k-45k"))
    detector.fit(sorted(media.iterdir()), [calls] * 3).save(model := own_radio / "bats.model")
    result = cli(
        "index", media, own_radio / "jingle.wav", "-o", own_radio / "new", "--model", model, *SMALL, status=1
    )
    assert (
        "jingle.wav" in result.stderr and result.rows[0]["added"] == "4"
    )  # Its rate costs it only the events.
    hits = search(own_radio / "new", label="bat")
    assert len(hits) == 21
    assert sorted(hit[:4] for hit in hits) == [(*each[:3], each.score) for each in segment(model, media)]
