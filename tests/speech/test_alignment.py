"""Aligning programmes: with other speech, with music, and with text that is not spoken."""

from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest
from speech.simulated_speech import say, sentence, write_rows

from audiolect import load_model, read_corpus
from audiolect.io import Cue, read_subtitles
from audiolect.io.text.subtitles import write_subtitles
from audiolect.report.simulation import write_wav
from audiolect.speech.aligning import search
from audiolect.speech.aligning.anchors import Anchors
from audiolect.speech.aligning.evidence import CtcEvidence
from audiolect.speech.aligning.programmes import fits
from audiolect.speech.aligning.text import TypedText
from audiolect.speech.pretrained.ctc import Alphabet

LETTERS = "abcdefghijklmnopqrstuvwxyz"
ALPHABET = Alphabet(["", "", *LETTERS], [0, 1])


def random_words(rng, count):
    return ["".join(rng.choice(list(LETTERS), rng.integers(2, 8))) for _ in range(count)]


def ctc_evidence(words, rng, errors=0.15):
    """Planted posteriors with wrong letters, in pieces; and the frame at which each word starts."""
    outputs, starts = [], []
    for word in words:
        starts.append(2 * len(outputs))
        for letter in word:
            outputs += [2 + (rng.integers(26) if rng.random() < errors else LETTERS.index(letter)), 0, 0]
        outputs += [1, 0]
    scores = rng.normal(-9, 1, (len(outputs), 28))
    scores[np.arange(len(outputs)), outputs] = 0
    evidence = CtcEvidence(ALPHABET)
    for start, stop in pairwise([*range(0, len(outputs), 500), len(outputs)]):
        evidence.add(slice(2 * start, 2 * stop), scores[start:stop])
    return closing(evidence), starts


def test_a_long_transcript_holds_despite_large_gaps_on_both_sides(rng):
    spoken = random_words(rng, 3000)
    kept = [place for place in range(3000) if place // 10 % 5 and not 1000 <= place < 1800]
    sources = [*[None] * 1500, *kept[:400], *[None] * 10, *kept[400:]]
    words = [random_words(rng, 1)[0] if place is None else spoken[place] for place in sources]
    heard, starts = ctc_evidence(spoken, rng)
    with heard as evidence:
        placed = search.place_words(evidence, words, [False] * len(words))
    right = [
        each for each in placed if sources[each.place] and abs(each.start - starts[sources[each.place]]) < 15
    ]
    assert len(right) > 0.98 * len(kept)
    assert len(placed) - len(right) < 0.02 * len(kept)
    assert np.mean([each.confidence for each in right]) > 0.6


def test_a_transcript_of_something_else_does_not_fit(rng):
    spoken, other = random_words(rng, 200), random_words(rng, 1000)
    with ctc_evidence(spoken, rng)[0] as evidence:
        for words, expected in ((other[:200], False), (spoken, True), (other + spoken, True)):
            text = TypedText.of([" ".join(words)])
            assert fits(text, search.place_words(evidence, text.words, text.breaks)) == expected


def test_digits_and_accents_are_aligned_without_their_letters(rng):
    spoken = ["before", "cafe", "nineteen", "after", "all"]
    heard, starts = ctc_evidence(spoken, rng, errors=0)
    with heard as evidence:
        placed = search.place_words(evidence, ["Before", "CAFÉ,", "19", "after", "all."], [False] * 5)
    assert [each.place for each in placed] == [0, 1, 2, 3, 4]
    assert [placed[place].start for place in (1, 3)] == [starts[1], starts[3]]
    assert placed[1].stop <= placed[2].start < placed[2].stop <= starts[3]


@pytest.mark.parametrize("count", [0, 50, 5000])
def test_sections_are_bounded_and_in_order(rng, count):
    steps, letters = 1_000_000, 6 * np.arange(30_001)
    places = np.sort(rng.choice(30_000, count, replace=False))
    found = list(search.sections(Anchors(33 * places, places, rng.integers(5, 90, count)), steps, letters))
    assert (
        max(6 * (span.stop - span.start) * (words.stop - words.start) for span, words in found)
        <= search.MOST_CELLS
    )
    assert all(a[0].stop <= b[0].start and a[1].stop <= b[1].start for a, b in pairwise(found))
    assert count < 5000 or sum(words.stop - words.start for _, words in found) == 30_000


def test_the_users_spelling_is_kept():
    text = TypedText.of(["- Où ? [music] «Là» !", "你好\uff0c世界"])
    assert text.words == ["- Où ?", "«Là» !", "你好\uff0c世界"]
    assert text.by_characters().words[2:] == ["你", "好\uff0c", "世", "界"]


@pytest.fixture(scope="module")
def programme(tmp_path_factory):
    """A chord for 20 s, and then 24 sentences. Each has its words' times."""
    rng, path = np.random.default_rng(7), tmp_path_factory.mktemp("programme") / "talk.wav"
    time = np.arange(320_000) / 16_000
    parts, sentences = [sum(0.05 * np.sin(2 * np.pi * hertz * time) for hertz in (330, 415, 494))], []
    for _ in range(24):
        samples, times = say(words := sentence(rng, 8), rng)
        sentences.append(
            (" ".join(words).capitalize() + ".", np.array(times) + sum(map(len, parts)) / 16_000)
        )
        parts.append(samples)
    write_wav(np.concatenate(parts), path)
    return path, sentences


def beside(programme, folder):
    (folder / "talk.wav").write_bytes(programme[0].read_bytes())
    return folder / "talk.wav"


def test_a_text_file_that_leaves_out_speech_is_aligned_past_music(cli, plain_model, programme, tmp_path):
    kept = [each for number, each in enumerate(programme[1]) if number % 5 != 2]
    (tmp_path / "talk.txt").write_text("\n".join(text for text, _ in kept))
    rows = cli("speech", "align", plain_model, beside(programme, tmp_path)).rows
    assert [row["label"] for row in rows] == " ".join(text for text, _ in kept).split()
    times = np.array([(row["start"], row["end"]) for row in rows], float)
    assert np.abs(times - np.concatenate([own for _, own in kept])).max() < 0.1
    assert min(float(row["score"]) for row in rows) > 0.5
    assert (
        "is an input"
        in cli(
            "speech", "align", plain_model, tmp_path / "talk.wav", "-o", tmp_path / "{name}.txt", status=2
        ).stderr
    )


def test_subtitles_that_drift_come_back_retimed(cli, plain_model, programme, tmp_path):
    true = [Cue(0.5, 3.0, "[music]"), *(Cue(times[0, 0], times[-1, 1], text) for text, times in programme[1])]
    write_subtitles(
        [Cue(7 + 1.04 * start, 7 + 1.04 * end, text) for start, end, text in true], tmp_path / "talk.srt"
    )
    cli("speech", "align", plain_model, beside(programme, tmp_path), "-o", tmp_path / "retimed.srt")
    found = read_subtitles(tmp_path / "retimed.srt")
    assert [cue.text for cue in found] == [cue.text for cue in true]
    assert np.abs(np.array([cue[:2] for cue in found]) - [cue[:2] for cue in true])[1:].max() < 0.1
    assert found[0].start < 1


def test_a_wrong_transcript_is_reported(cli, plain_model, rng, tmp_path):
    write_wav(say(["SU"] * 6, rng)[0], tmp_path / "a.wav")
    table = write_rows(tmp_path / "t.csv", [("path", "text"), ("a.wav", "kai isa kai eku kai")])
    result = cli("speech", "align", plain_model, table, status=1)
    assert "does not fit" in result.stderr
    assert not result.rows


@pytest.mark.parametrize("lateness", [0.1, 9.0])
def test_training_on_a_whole_subtitled_programme(
    cli, spoken, train_with, plain_model, programme, tmp_path, lateness
):
    cues = [Cue(times[0, 0] + lateness, times[-1, 1] + lateness, text) for text, times in programme[1]]
    write_subtitles(cues[:9] + cues[12:], tmp_path / "talk.srt")
    aligner = ["--aligner", plain_model] * (lateness > 1)
    train_with(tmp_path / "m", *aligner, corpus=beside(programme, tmp_path))
    quiet = [row for row in read_corpus(spoken / "test.csv").recordings if row.columns["room"] == "quiet"]
    assert load_model(tmp_path / "m").score(quiet) > 0.9


def test_subtitles_from_a_text_file_can_be_made_twice(cli, plain_model, rng, tmp_path):
    write_wav(say(["KAI", "SU"], rng)[0], tmp_path / "a.wav")
    for text in ("Kai su", "KAI, su!"):
        (tmp_path / "a.txt").write_text(text)
        cli("speech", "align", plain_model, tmp_path / "a.wav", "-o", tmp_path / "a.srt")
        assert [cue.text for cue in read_subtitles(tmp_path / "a.srt")] == [text]


def test_music_gives_no_words(cli, plain_model, programme):
    rows = cli("speech", "decode", plain_model, programme[0], "--times").rows
    assert float(rows[0]["start"]) > 19
    said = " ".join(text for text, _ in programme[1]).upper().replace(".", "").split()
    # The margin before the first word is music.
    assert [row["label"] for row in rows[1 - len(said) :]] == said[1:]
    assert len(rows) <= len(said) + 1
