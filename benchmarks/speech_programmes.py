"""Words for open speech: pretrained transcribers, alignment, a general language model, and an encoder.

`--work` keeps the recognisers that are trained on `speechocean`, so that a second run only measures.
"""

import csv
import wave
from functools import cache
from itertools import cycle

import numpy as np
from common import heading, percent, row, run_audiolect, timed

import audiolect as al
from audiolect.io import stream_audio
from audiolect.speech.scoring import count_errors, difference_interval
from audiolect.speech.transcribers import open_speech_model

WHISPER, CTC = "openai/whisper-base", "facebook/wav2vec2-base-960h"
SUBSET = 2
"""The first programmes, for the pretrained models."""


def rows_of(table):
    with table.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_rows(table, *rows):
    with table.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return table


def rate(counts):
    return percent(counts[:, 1:].sum() / counts[:, 0].sum())


def programmes(args, count=None):
    """Each programme's file, with its sentences."""
    folder = args.corpora / "programmes"
    sentences, paths = (
        rows_of(folder / "sentences.csv"),
        [each["path"] for each in rows_of(folder / "recordings.csv")],
    )
    return {
        (folder / path).resolve(): [each for each in sentences if each["path"] == path]
        for path in paths[:count]
    }


def recogniser(args, name="mixtures", base="mixtures", **settings):
    """With `settings`, it is the last stage on the mixtures of `base`."""
    path, folder = args.work / f"{name}.model", args.data / "speechocean"
    if not path.exists() and name == base:
        al.train_speech(
            folder / "train.csv", path, lexicon=folder / "lexicon.txt", whole_lexicon=True, **settings
        )
    elif not path.exists():
        model = al.load_model(recogniser(args, base)).set_params(**settings)
        model.fit_domains(al.read_corpus(folder / "train.csv").recordings).save(path)
    return path


@cache
def every_eighth(data, work):
    """The test's table, and the options of a general language model and of its mixture with the transcripts."""
    folder = (data / "speechocean").resolve()
    rows = [
        (folder / each["path"], each["speaker"], each["text"]) for each in rows_of(folder / "test.csv")[::8]
    ]
    text = "\n".join(each["text"] for each in rows_of(folder / "train.csv"))
    if not (own := work / "transcripts.txt").exists():
        own.write_text(text)
    general = "--lexicon", data / "cmudict/cmudict.dict.gz", "--lm", data / "english-lm/trigram.arpa.gz"
    return write_rows(work / "test.csv", ("path", "speaker", "text"), *rows), general, (*general, "--lm", own)


def decoded(args, model, test, *options):
    """The errors, and the whole command's seconds and MiB."""
    cost = run_audiolect("speech", "decode", model, test, "-o", args.work / "heard.csv", "-j", 1, *options)
    return count_errors(
        *([each["text"] for each in rows_of(table)] for table in (test, args.work / "heard.csv"))
    ), *cost


def transcription(args):
    from faster_whisper import WhisperModel

    from audiolect.core.folders import cache_folder

    heard, model = programmes(args, SUBSET), open_speech_model(WHISPER, jobs=1)
    texts = [" ".join(each["text"] for each in sentences) for sentences in heard.values()]
    peer = WhisperModel(
        str(cache_folder() / "transcribers" / model.version), compute_type="int8", cpu_threads=1
    )

    def by_peer(path):
        samples = np.concatenate(list(stream_audio(al.Recording(path), 16_000)))
        return " ".join(segment.text for segment in peer.transcribe(samples)[0])

    heading(f"{WHISPER} in int8, on one thread", "System", *(path.name for path in heard), "All", "Seconds")
    for name, work in {
        "audiolect, with word times": lambda path: (
            al.decode_speech(WHISPER, path, times=True, jobs=1)[0].text
        ),
        "faster-whisper": by_peer,
    }.items():
        seconds, found = timed(lambda work=work: list(map(work, heard)), 1)
        counts = count_errors(texts, found)
        row(name, *(rate(each[None]) for each in counts), rate(counts), f"{seconds:.0f}")


def aligned(args, name, model, sentences_of):
    """Leave a fifth of the sentences out of each transcript, and run the command on what is left, as one line."""
    rng, table, spans = np.random.default_rng(0), [("path", "text")], []
    for path, sentences in sentences_of.items():
        kept = [each for each in sentences if rng.random() >= 0.2]
        words = [(word, each) for each in kept for word in each["text"].split()]
        # Each word is marked with its number, in a form that changes neither its sound nor the sentence's end.
        table.append(
            (path, " ".join(word + _mark(len(spans) + place) for place, (word, _) in enumerate(words)))
        )
        spans += [(float(each["start"]), float(each["end"])) for _, each in words]
    inputs, output = write_rows(args.work / "dropped.csv", *table), args.work / "aligned.csv"
    seconds, memory = run_audiolect("speech", "align", model, inputs, "-o", output, "-j", 1)
    found = [(spans[_number(w["label"])], (float(w["start"]) + float(w["end"])) / 2) for w in rows_of(output)]
    own = sum(start <= middle <= end for (start, end), middle in found)
    shares = (percent(count / len(spans)) for count in (own, len(found) - own))
    row(name, len(spans), *shares, f"{seconds:.0f}", f"{memory:.0f}")


ALIGNED = "Model", "Words", "In their own sentence", "Elsewhere", "Seconds", "MiB"


def alignment(args):
    heading("A fifth of the sentences left out", *ALIGNED)
    aligned(args, "mixtures", recogniser(args), programmes(args))
    aligned(args, CTC, CTC, programmes(args, SUBSET))


def three_hours(args):
    """The programmes end to end, again and again."""
    sentences, now = [], 0.0
    with wave_file(args.work / "long.wav") as file:
        for path, own in cycle(programmes(args).items()):
            sentences += [each | {side: now + float(each[side]) for side in ("start", "end")} for each in own]
            if (now := now + append(file, path)) > 3 * 3600:
                break
    heading(f"One recording of {now / 3600:.1f} hours", *ALIGNED)
    aligned(args, "mixtures", recogniser(args), {(args.work / "long.wav").resolve(): sentences})


def music(args):
    """AN4's test as one recording, without and with 75 s of music in it."""
    an4, model, tracks = args.data / "an4", args.work / "an4.model", args.corpora / "soundtracks"
    al.train_speech(an4 / "train.csv", model, lexicon=an4 / "lexicon.txt", lm=an4 / "unigram.arpa")
    test, tunes = rows_of(an4 / "test.csv"), rows_of(tracks / "tracks.csv")[::26]
    heading("AN4 as one recording", "Sound", "Word errors")
    for name, inserts in (("speech", {}), ("with music", dict(zip(range(0, 130, 26), tunes, strict=True)))):
        with wave_file(args.work / "an4.wav") as file:
            for place, each in enumerate(test):
                if place in inserts:
                    append(file, tracks / inserts[place]["path"], 30, 45, gain=0.3)
                append(file, an4 / each["path"])
        heard = al.decode_speech(model, args.work / "an4.wav")[0].text
        row(name, rate(count_errors([" ".join(each["text"] for each in test)], [heard])))


def wave_file(path):
    file = wave.open(str(path), "wb")  # noqa: SIM115
    file.setparams((1, 2, 16_000, 0, "NONE", ""))
    return file


def append(file, path, start=0.0, end=None, gain=1.0):
    """Return the seconds that were added."""
    samples = np.concatenate(list(stream_audio(al.Recording(path, start=start, end=end), 16_000)))
    file.writeframes((32767 * gain * samples.clip(-1, 1)).astype("<i2").tobytes())
    return len(samples) / 16_000


def _mark(number):
    return f"{number:b}".translate(str.maketrans("01", "*#"))


def _number(label):
    return int("".join("01"["*#".index(each)] for each in label if each in "*#"), 2)


def language(args):
    model, (test, general, both) = recogniser(args), every_eighth(args.data, args.work)
    one = write_rows(args.work / "one.csv", *list(csv.reader(test.read_text().splitlines()))[:2])
    heading(
        "Language models, on one thread",
        "Model",
        "Word errors",
        "Seconds: first start; later start; all",
        "MiB",
    )
    for name, options in (("the transcripts", ()), ("`english-lm`", general), ("both", both)):
        starts = [decoded(args, model, one, *options)[1] for _ in range(2)]
        counts, seconds, memory = decoded(args, model, test, *options)
        row(name, rate(counts), "; ".join(f"{each:.1f}" for each in (*starts, seconds)), f"{memory:.0f}")


def encoder(args):
    test, _, both = every_eighth(args.data, args.work)
    network, speakers = {"acoustic": "dnn", "encoder": WHISPER}, [each["speaker"] for each in rows_of(test)]
    plain = decoded(args, recogniser(args, "encoder", **network), test, *both)[0]
    heading(f"A network on {WHISPER}'s frames", "System", "Word errors", "95% interval of the difference")
    row("no code", rate(plain), "")
    coded = decoded(args, recogniser(args, "encoder-domains", adapt="domain", **network), test, *both)[0]
    row(
        "64 latent domains",
        rate(coded),
        " to ".join(map(percent, difference_interval(coded, plain, speakers, 0))),
    )


PARTS = [transcription, music, alignment, three_hours, language, encoder]
