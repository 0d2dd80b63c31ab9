from dataclasses import dataclass, field
from pathlib import Path

import pytest
from archive_material import tune

from audiolect.archive import Archive
from audiolect.archive.indexing import Indexed, index
from audiolect.archive.searching import search
from audiolect.io import Cue, recording_text
from audiolect.pipeline import loop
from audiolect.report.simulation import write_wav
from audiolect.speech import transcribers


@dataclass
class Transcriber:
    """A stand-in that hears "<NAME> & VERSION" in the talks and the songs, and nothing elsewhere."""

    version: str = "first"
    heard: list = field(default_factory=list)
    stops_at: str = ""

    def cues(self, clip):
        name = clip.recording.path.name
        if name == self.stops_at:
            raise KeyboardInterrupt
        self.heard.append(name)
        return [Cue(1.25, 2.5, f"<{name}> & {self.version}")] if name.startswith(("talk", "song")) else []


@pytest.fixture
def run(own_radio, monkeypatch):
    monkeypatch.setattr(transcribers, "open_transcriber", lambda model, **_: model)
    return lambda transcriber=None, **options: index(
        own_radio / "media", own_radio / "index", transcribe=transcriber, jobs=1, **options
    )


def said(folder, words):
    return sorted((Path(hit.path).name, hit.match) for hit in search(folder / "index", text=words))


def test_only_recordings_without_words_are_transcribed_and_only_once(own_radio, run, rng):
    media, model = own_radio / "media", Transcriber()
    assert run(model) == Indexed(0, 19, 2, 0, 0, 0)
    assert said(own_radio, "first") == [
        (name, "transcript") for name in ("song.wav", "song.wma", "talk-2.wav")
    ]
    assert said(own_radio, "harbour") == [("talk-0.wav", "words")]
    archive = Archive(own_radio / "index")
    assert search(archive, text="wma")[0][1:3] == (1.25, 2.5)
    assert recording_text(archive.recording(2)) == "<talk-2.wav> & first"

    model.heard.clear()
    (media / "song.wav").rename(media / "moved.wav")
    write_wav(tune(2, rng), media / "talk-2.wav")
    run()
    assert said(own_radio, "first") == [("moved.wav", "transcript"), ("song.wma", "transcript")]
    run(model, relearn=True, units=4, domains=2, sample_minutes=0.3)
    assert model.heard == ["talk-2.wav"]
    run(Transcriber("second"))
    assert (len(said(own_radio, "first")), len(said(own_radio, "second"))) == (0, 2)


def test_real_subtitles_come_first_and_the_transcript_waits(own_radio, run):
    run(Transcriber())
    (subtitles := own_radio / "media/talk-2.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nreal talk\n")
    run(model := Transcriber())
    assert said(own_radio, "talk") == [("talk-2.wav", "words")]
    subtitles.unlink()
    run(model)
    assert said(own_radio, "talk") == [("talk-2.wav", "transcript")] and not model.heard
    index(own_radio / "jingle.wav", own_radio / "index", prune=True)
    assert not list((own_radio / "index/transcripts").iterdir())


def test_a_stopped_run_keeps_the_transcripts_that_it_made(run, monkeypatch):
    monkeypatch.setattr(loop, "BATCH_RECORDINGS", 1)
    with pytest.raises(KeyboardInterrupt):
        run(Transcriber(stops_at="song.wav"))
    run(model := Transcriber())
    assert model.heard == ["song.wav", "song.wma", "talk-2.wav"]


def test_a_model_that_is_no_recogniser_is_refused_at_once(radio, cli, tmp_path):
    model = radio / "index/models" / Archive(radio / "index").roles["units"]
    result = cli("index", radio / "media", "-o", tmp_path / "new", "--transcribe", model, status=2)
    assert "does not recognise speech" in result.stderr and not (tmp_path / "new").exists()
