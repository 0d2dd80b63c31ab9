from importlib import resources

import numpy as np
import pytest

import audiolect as al
from audiolect.io import stream_audio
from audiolect.report.simulation import simulate, write_wav

RATE = 16_000


def tune(seconds, rng):
    """Plucked chords, four a second."""
    time, notes = np.arange(RATE // 4) / RATE, []
    for _ in range(4 * seconds):
        pitches = 220 * 2 ** (rng.choice([0, 2, 4, 7, 9, 12, 16], 3, replace=False) / 12)
        notes.append(
            sum(np.sin(2 * np.pi * n * pitch * time) / n**2 for pitch in pitches for n in (1, 2, 3, 4))
            * np.exp(-6 * time)
        )
    return np.concatenate(notes)


def level(sound, db=0):
    return 0.05 * 10 ** (db / 20) * sound / sound.std()


def share(segments, label, start, end):
    own = (max(0, min(each.end, end) - max(each.start, start)) for each in segments if each.label == label)
    return sum(own) / (end - start)


def test_music_and_noise_are_marked_and_silence_is_not(cli, rng, tmp_path):
    parts = level(tune(12, rng)), 1e-4 * rng.standard_normal(10 * RATE), level(simulate("rain", 12, rng), -6)
    write_wav(np.concatenate(parts), tmp_path / "mixed.wav")
    rows = cli("timeline", tmp_path / "mixed.wav").rows
    assert list(rows[0]) == ["path", "start", "end", "label"]
    assert [row["label"] for row in rows] == ["music", "noise"]
    assert [float(row[edge]) for row in rows for edge in ("start", "end")] == pytest.approx(
        [0, 12, 22, 34], abs=1
    )


@pytest.mark.parametrize("tier", ["sounds", "speakers"])
def test_silence_and_faint_hiss_have_no_rows(tier, rng):
    for sound in (np.zeros(5 * RATE), 1e-4 * rng.standard_normal(5 * RATE), np.zeros(RATE // 10)):
        assert al.timeline((sound, RATE), tier=tier) == []


def test_a_tier_of_the_other_command_is_pointed_there(cli, archive):
    assert "segment" in cli("timeline", archive / "new", "--tier", "events", status=2).stderr
    assert "timeline" in cli("segment", "any.model", archive / "new", "--tier", "sounds", status=2).stderr


def test_the_model_is_small():
    assert len((resources.files("audiolect.features") / "sounds.model").read_bytes()) < 2_000_000


def test_unheard_speakers_overlap_music_and_are_told_apart(real_data, cli, rng, tmp_path):
    recordings = al.read_corpus(real_data / "an4/test.csv").recordings

    def talk(speaker):
        own = [each for each in recordings if each.columns["speaker"] == speaker]
        return level(
            np.concatenate([block for each in own for block in stream_audio(each, RATE)])[: 20 * RATE]
        )

    speakers = sorted({each.columns["speaker"] for each in recordings})
    sound = np.concatenate(
        [talk(speakers[0]), level(tune(10, rng)), talk(speakers[-1]) + level(tune(20, rng), -12)]
    )
    write_wav(sound.clip(-1, 1), tmp_path / "programme.wav")
    found = al.timeline(tmp_path / "programme.wav")
    assert (
        min(share(found, "speech", 0, 20), share(found, "speech", 30, 50), share(found, "music", 20, 50))
        > 0.7
    )
    assert max(share(found, "music", 0, 20), share(found, "speech", 20, 30)) < 0.1
    cli("timeline", tmp_path / "programme.wav", "--tier", "speakers", "-o", tmp_path / "turns.rttm")
    turns = [line.split() for line in (tmp_path / "turns.rttm").read_text().splitlines()]
    assert {(turn[7], float(turn[3]) > 25) for turn in turns} == {("speaker1", False), ("speaker2", True)}
