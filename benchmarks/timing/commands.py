"""The rows for features, classifiers, timelines and archives."""

from functools import partial

import audiolect as al
from audiolect.classify.methods import METHODS
from audiolect.classify.views.patches import PatchDictionary
from audiolect.models.hmm import loop_grammar
from timing import kaldi, libraries
from timing.floors import detector_flops, gaussian_flops, patch_flops
from timing.runs import COLUMNS, both_ways, in_python
from timing.tables import Peer


def model_path(inputs, method):
    """The row that trains this model leaves it here. Without that row, it is trained now."""
    path = inputs.scratch / f"{method}.model"
    if not path.exists():
        learn = al.discover if method == "discover" else partial(al.train, method=method)
        learn(inputs.esc10.path, path, jobs=1)
    return path


def model(inputs, method):
    return al.load_model(model_path(inputs, method))


def frames_for_kaldi(inputs, audio):
    paths, share = audio.waves
    return kaldi.Programs(inputs, al.Cepstra(n_jobs=1).fit_transform(paths), share)


def view_flops(views, names):
    """Of the views' Gaussians and patches, for one frame."""
    flops = gaussian_flops(views.domains_.tokeniser_) * bool({"symbols", "domains"} & set(names))
    flops += gaussian_flops(views.units_.hmms_.emissions) * ("units" in names)
    for each in map(views.describers_.get, names):
        flops += patch_flops(each) if isinstance(each, PatchDictionary) else 0
        rate = 1 if getattr(each, "axes", None) is None else 0.5
        flops += rate * gaussian_flops(each.mixture) if hasattr(each, "mixture") else 0
        flops += each.axes.size if rate < 1 else 0
    return flops


def features(inputs):
    def peers(audio):
        return [kaldi.mfcc(inputs, audio), *libraries.mfcc(audio)]

    def of_one(audio):
        output = inputs.scratch / "features.npy"
        return both_ways(
            inputs, "features", audio.path, output=output, peers=partial(peers, audio), floor=audio.floor
        )

    def of_many(audio):
        paths = [each.path for each in audio.recordings]
        return in_python(
            inputs, lambda: al.Cepstra(n_jobs=1).fit_transform(paths), partial(peers, audio), audio.floor
        )

    for audio in (inputs.clip, inputs.long_wav, inputs.long):
        yield "`features`", audio.name, partial(of_one, audio)
    for audio in (inputs.esc10, inputs.short):
        yield "`Cepstra`", audio.name, partial(of_many, audio)


def training(inputs):
    esc10 = inputs.esc10

    def one_class():
        """The frames of one class, and their share."""
        chosen = [each for each in esc10.recordings if each.columns["label"] == "rain"]
        return al.Cepstra(n_jobs=1).fit_transform(chosen), len(chosen) / len(esc10.recordings)

    def class_gmm():
        """The same 32 Gaussians and 20 passes, but no calibration, for which we train three more times."""
        frames, share = one_class()
        command = "gmm-global-init-from-feats --num-gauss=32 --num-iters=20 ark:frames gmm"
        peer = kaldi.Programs(inputs, frames).peer(command)
        return [
            peer._replace(seconds=peer.seconds / share, share=share).after(kaldi.mfcc(inputs, esc10).seconds)
        ]

    def class_hmm():
        """We make one round with a Gaussian a state, three with two and three with four."""
        frames, share = one_class()
        seconds = sum(n * libraries.baum_welch_round(frames, 8, size) for size, n in ((1, 1), (2, 3), (4, 3)))
        return [Peer("hmmlearn", seconds / share, share * 3 / 7).after(libraries.mfcc(esc10)[0].seconds)]

    def train(audio, method, peers, name):
        output = inputs.scratch / f"{name}.model"
        return both_ways(
            inputs, "train", audio.path, output=output, method=method, peers=peers, floor=audio.floor
        )

    def discover(audio, name):
        return both_ways(
            inputs, "discover", audio.path, output=inputs.scratch / f"{name}.model", floor=audio.floor
        )

    peers = {
        "auto": lambda: [libraries.audio_analysis_features(esc10)],
        "class-gmm": class_gmm,
        "class-hmm": class_hmm,
    }
    for method in (each for each in METHODS if each != "detector"):
        yield (
            f"`train --method {method}`",
            esc10.name,
            partial(train, esc10, method, peers.get(method, list), method),
        )
    short = inputs.short
    yield (
        "`train`",
        short.name,
        partial(train, short, "auto", lambda: [libraries.audio_analysis_features(short)], "short"),
    )
    yield "`evaluate`, 5 folds", esc10.name, lambda: both_ways(
        inputs, "evaluate", esc10.path, output=None, folds="fold", floor=esc10.floor,
        peers=lambda: [libraries.audio_analysis_features(esc10)],
    )  # fmt: skip
    yield "`train --no-events`", esc10.name, lambda: both_ways(
        inputs, "train", esc10.path, output=inputs.scratch / "plain.model", events=False, floor=esc10.floor,
        peers=lambda: [libraries.audio_analysis_features(esc10)],
    )  # fmt: skip
    yield "`discover`", esc10.name, partial(discover, esc10, "discover")
    yield "`discover`", inputs.long.name, partial(discover, inputs.long, "long")


def applying(inputs):
    def run(command, method, audio, flops, peers=list, **options):
        return both_ways(
            inputs, command, model_path(inputs, method), audio.path, output=inputs.scratch / "rows.csv",
            peers=peers, floor=lambda: audio.floor(flops(model(inputs, method))), **options,
        )  # fmt: skip

    def classify(command, audio, flops, **options):
        return run(
            command, "auto", audio, flops, lambda: [libraries.audio_analysis_features(audio)], **options
        )

    def units(audio):
        def peers():
            found, programs = model(inputs, "discover").units_, frames_for_kaldi(inputs, audio)
            programs.write_units(found.hmms_)
            programs.write_graph(found.hmms_, loop_grammar(found.language_model_, found.language_weight))
            return [programs.decode_units()[0].after(kaldi.mfcc(inputs, audio).seconds)]

        return run(
            "segment",
            "discover",
            audio,
            lambda m: gaussian_flops(m.units_.hmms_.emissions),
            peers,
            tier="units",
        )

    def domains(command, audio, **options):
        def peers():
            programs = frames_for_kaldi(inputs, audio)
            programs.write_mixture(model(inputs, "discover").domains_.tokeniser_)
            peer = programs.tokenise()[0].after(kaldi.mfcc(inputs, audio).seconds)
            return [peer._replace(name=f"{peer.name}, symbols", at_least=True)]

        return run(
            command, "discover", audio, lambda m: gaussian_flops(m.domains_.tokeniser_), peers, **options
        )

    def select(audio):
        """A tenth of the pool."""
        flops = gaussian_flops(model(inputs, "discover").domains_.tokeniser_)
        return both_ways(
            inputs, "select", audio.path, output=inputs.scratch / "rows.csv", model=model_path(inputs, "discover"),
            like=inputs.clip.path, hours=audio.seconds / 36_000, floor=partial(audio.floor, flops),
        )  # fmt: skip

    clip, esc10, long, short = inputs.clip, inputs.esc10, inputs.long, inputs.short
    for audio in (clip, esc10, long, short):
        yield (
            "`predict`",
            audio.name,
            partial(classify, "predict", audio, lambda m: view_flops(m.views_, m.heads_[0].weights)),
        )
    yield "`predict`", inputs.halves.name, partial(
        run, "predict", "auto", inputs.halves, lambda m: view_flops(m.views_, m.heads_[0].weights),
        lambda: [kaldi.mfcc(inputs, inputs.halves)._replace(at_least=True)],
    )  # fmt: skip
    for audio in (clip, long):
        yield (
            "`segment --tier events`",
            audio.name,
            partial(classify, "segment", audio, lambda m: detector_flops(m.detector_), tier="events"),
        )
        yield "`segment --tier units`", audio.name, partial(units, audio)
        yield "`segment --tier domains`", audio.name, partial(domains, "segment", audio, tier="domains")
    yield "`segment --tier units`", short.name, partial(units, short)
    for audio in (clip, short):
        yield "`codes`", audio.name, partial(domains, "codes", audio)
    yield "`select --model`", short.name, partial(select, short)


def archives(inputs):
    def folder(audio):
        return inputs.scratch / f"archive of {audio.name}"

    def index_with_model(audio):
        path = model_path(inputs, "discover")
        found = al.load_model(path)
        flops = gaussian_flops(found.units_.hmms_.emissions) + gaussian_flops(found.domains_.tokeniser_)
        return both_ways(
            inputs, "index", audio.path, output=folder(audio), model=path, floor=partial(audio.floor, flops)
        )

    def ask(command, audio, *arguments):
        if not folder(audio).exists():
            al.index(audio.path, folder(audio), model=model_path(inputs, "discover"), jobs=1)
        return both_ways(inputs, command, folder(audio), *arguments, output=inputs.scratch / "rows.csv")

    def timeline(audio, tier):
        output = inputs.scratch / "rows.csv"
        return both_ways(inputs, "timeline", audio.path, output=output, tier=tier, floor=audio.floor)

    esc10 = inputs.esc10
    for audio in (inputs.clip, inputs.long):
        for tier in ("sounds", "speakers"):
            yield f"`timeline --tier {tier}`", audio.name, partial(timeline, audio, tier)
    yield (
        "`index`",
        esc10.name,
        lambda: both_ways(inputs, "index", esc10.path, output=folder(esc10), floor=esc10.floor),
    )
    for audio in (inputs.long, inputs.short):
        yield "`index --model`", audio.name, partial(index_with_model, audio)
        yield "`search` by a clip", audio.name, lambda audio=audio: ask("search", audio, inputs.clip.path)
        yield "`repeats`", audio.name, partial(ask, "repeats", audio)
    yield "`identify`", inputs.programmes.name, partial(ask, "identify", inputs.long, inputs.programmes.path)


PARTS = {
    "features": ("Features", COLUMNS, features),
    "training": ("Training", COLUMNS, training),
    "applying": ("Applying the models of `esc10`", COLUMNS, applying),
    "archives": ("Archives", COLUMNS, archives),
}
