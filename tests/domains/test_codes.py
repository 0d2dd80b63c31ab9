"""The exports are read by the other toolkits' own readers."""

import csv
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from speech.simulated_speech import WORDS, write_corpus

import audiolect as al
from audiolect.domains.selection import domain_shares, matching_order


@pytest.fixture(scope="module")
def model(archive, tmp_path_factory):
    path = tmp_path_factory.mktemp("codes") / "domains.model"
    al.AcousticDomains(6, n_symbols=32).fit(al.read_corpus(archive / "train").recordings).save(path)
    return path


@pytest.fixture
def data_folder(archive, tmp_path):
    """Kaldi's, with utterances that are not in the order of their keys."""
    folder = tmp_path / "data"
    folder.mkdir()
    (folder / "wav.scp").write_text("".join(f"{n} {archive}/new/{n}/{n}-01.wav\n" for n in ("rain", "siren")))
    (folder / "segments").write_text("b-1 siren 0 1\na-é rain 0.5 2\nb-0 siren 1 2\n")
    (folder / "utt2spk").write_text("b-1 b\na-é a\nb-0 b\n")
    (folder / "text").write_text("b-1 ONE\na-é TWO\nb-0 THREE\n")
    return folder


def expected(model, source):
    return al.load_model(model).transform(al.read_corpus(source).recordings)


def test_the_table_holds_the_models_posteriors(cli, model, archive):
    rows, truth = cli("codes", model, archive / "new").rows, expected(model, archive / "new")
    assert list(rows[0])[:6] == ["id", "path", "start", "end", "code", "d0"]
    assert (rows[0]["id"], float(rows[0]["end"])) == ("birds-01", pytest.approx(2, abs=0.03))
    assert np.allclose([[float(row[f"d{k}"]) for k in range(6)] for row in rows], truth, atol=1e-5)
    assert [int(row["code"]) for row in rows] == truth.argmax(axis=1).tolist()


@pytest.mark.parametrize("one_hot", [False, True])
def test_kaldi_vectors_have_the_data_folders_keys(cli, model, data_folder, monkeypatch, one_hot):
    kaldiio = pytest.importorskip("kaldiio")
    monkeypatch.chdir(data_folder)
    cli("codes", model, ".", "-o", "codes.scp" if one_hot else "codes.ark", *["--one-hot"] * one_hot)
    monkeypatch.chdir("..")
    truth = expected(model, data_folder)
    truth = np.eye(6)[truth.argmax(axis=1)] if one_hot else truth
    for found in (kaldiio.load_scp("data/codes.scp"), dict(kaldiio.load_ark("data/codes.ark"))):
        assert list(found) == ["a-é", "b-0", "b-1"]
        assert np.allclose([found[key] for key in ("b-1", "a-é", "b-0")], truth, atol=1e-6)


@pytest.mark.parametrize("name", ["cuts", "supervisions"])
def test_lhotse_reads_its_own_manifest_with_two_more_fields(cli, model, archive, tmp_path, name):
    lhotse = pytest.importorskip("lhotse")
    from lhotse.dataset.collation import collate_custom_field

    recordings = lhotse.RecordingSet.from_dir(archive / "new", "*-01.wav")
    said = [lhotse.SupervisionSegment(f"s-{r.id}", r.id, 0.5, 1, custom={"room": 7}) for r in recordings]
    supervisions = lhotse.SupervisionSet.from_segments(said)
    cuts = lhotse.CutSet.from_manifests(recordings, supervisions).trim_to_supervisions().to_eager()
    for each, manifest in {"recordings": recordings, "supervisions": supervisions, "cuts": cuts}.items():
        manifest.to_file(tmp_path / f"{each}.jsonl.gz")
    source, output = tmp_path / f"{name}.jsonl.gz", tmp_path / "coded.jsonl.gz"
    cli("codes", model, source, "-o", output)
    found, truth = lhotse.load_manifest(output), expected(model, source)
    assert np.allclose(collate_custom_field(found, "domain_posteriors"), truth, atol=1e-5)
    assert collate_custom_field(found, "domain_code").tolist() == truth.argmax(axis=1).tolist()
    plain = [each.drop_custom("domain_code").drop_custom("domain_posteriors") for each in found]
    assert [each.to_dict() | {"custom": each.custom or None} for each in plain] == [
        each.to_dict() | {"custom": each.custom or None} for each in lhotse.load_manifest(source)
    ]
    assert "is an input" in cli("codes", model, source, "-o", source, status=2).stderr


def test_arrays_line_up_though_a_file_is_bad(cli, model, archive, tmp_path):
    good = archive / "new/rain/rain-01.wav"
    table = tmp_path / "t.csv"
    table.write_text(f"path,start,end\n{good},0,1\nlost.wav,,\n{good},1,2\n")
    for name in ("c.npy", "c.npz"):
        assert "lost.wav" in cli("codes", model, table, "-o", tmp_path / name, status=1).stderr
    matrix, arrays = np.load(tmp_path / "c.npy"), np.load(tmp_path / "c.npz")
    assert np.isnan(matrix).all(axis=1).tolist() == [False, True, False]
    assert np.array_equal(matrix[[0, 2]], arrays["posteriors"])
    assert arrays["ids"].tolist() == ["rain-01-0000000-0000100", "rain-01-0000100-0000200"]
    assert arrays["ends"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("ids", "options", "status", "cause"),
    [
        (("a", "a"), ["-o", "c.ark"], 1, "2 segments have the id 'a'"),
        (("a", "b c"), ["-o", "c.ark"], 1, "no white space"),
        (("a", "b"), ["-o", "c.jsonl.gz"], 2, "must be Lhotse"),
        (("a", "b"), ["-o", "c.wav"], 2, "can be .csv"),
        (("a", "b"), ["-o", "c.csv", "--one-hot"], 2, "goes with .ark"),
        (("a", "b"), ["-o", "t.csv"], 2, "is an input"),
        (("a", "b"), ["-o", "c.ark"], 1, "none of the recordings"),
    ],
)
def test_what_cannot_be_exported_is_refused(cli, model, tmp_path, monkeypatch, ids, options, status, cause):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("path,id\n" + "".join(f"lost.wav,{key}\n" for key in ids))
    assert cause in cli("codes", model, "t.csv", *options, status=status).stderr
    assert list(tmp_path.iterdir()) == [tmp_path / "t.csv"]


def test_an_ark_does_not_take_wav_scp_for_its_index(cli, model, data_folder):
    assert "is an input" in cli("codes", model, data_folder, "-o", data_folder / "wav.ark", status=2).stderr


def test_the_bias_equals_a_code_among_the_inputs():
    torch = pytest.importorskip("torch")
    from audiolect.nn import DomainBias

    torch.manual_seed(0)
    wide, frames, codes = torch.nn.Linear(5 + 3, 4), torch.randn(2, 7, 5), torch.tensor([2, 0])
    outputs = frames @ wide.weight[:, :5].T + wide.bias
    last, second = DomainBias(3, 4), DomainBias(3, 4, dim=1)
    assert torch.equal(last(outputs, codes), outputs)
    last.weight.data = second.weight.data = wide.weight.data[:, 5:].T
    soft = torch.rand(2, 3)
    for given_codes, vectors in ((codes, torch.eye(3)[codes]), (soft.double(), soft)):
        joined = wide(torch.cat([frames, vectors[:, None].expand(-1, 7, -1)], dim=2))
        assert torch.allclose(last(outputs, given_codes), joined, atol=1e-6)
        assert torch.allclose(second(outputs.mT, given_codes), joined.mT, atol=1e-6)
    with pytest.raises(al.UsageError, match=r"shape \(2, 3\)"):
        last(outputs, soft[:1])


def test_the_example_trains_its_biases(archive, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(sys, "argv", ["domain_bias.py", str(archive / "new")])
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/domain_bias.py"))
    assert example["loss"] < 0.1
    assert example["network"].domain_bias.weight.abs().max() > 0.1


def test_exporting_needs_no_pytorch():
    script = (
        "import sys, audiolect; audiolect.domain_codes, audiolect.select; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_large_selection_has_the_targets_mix(rng):
    posteriors = rng.dirichlet([0.5, 0.1, 0.1, 0.02], 200_000).astype(np.float32)
    seconds, target = rng.uniform(1, 10, len(posteriors)), np.array([0.05, 0.15, 0.3, 0.5])
    order = matching_order(posteriors, seconds, target, 20_000)
    for part in (order, order[: len(order) // 4]):
        assert domain_shares(posteriors[part], seconds[part]) == pytest.approx(target, abs=0.03)


@given(st.lists(st.floats(0.05, 1000), min_size=1), st.floats(1e-6, 5000))
def test_a_selection_stops_at_the_first_segment_that_fills_it(lengths, budget):
    seconds = np.array(lengths)
    posteriors = np.random.default_rng(0).dirichlet([1, 1], len(seconds)).astype(np.float32)
    order = matching_order(posteriors, seconds, np.array([1.0, 0.0]), budget)
    assert len(set(order)) == len(order)
    assert seconds[order[:-1]].sum() < budget + 1e-9
    assert seconds[order].sum() >= min(budget, seconds.sum()) - 1e-9


def test_a_recogniser_trains_on_a_selection_and_gives_codes(cli, tmp_path):
    pool = write_corpus(tmp_path / "pool", "train", [0.96, 1.04], 16, seed=1)
    write_corpus(tmp_path, "test", [1.0], 6, seed=2)
    noisy = [word for n in (1, 3, 5) for word in ("--like", tmp_path / f"test/0-{n}.wav")]
    table, lexicon, model = tmp_path / "out/deep/chosen.csv", tmp_path / "lexicon", tmp_path / "speech.model"
    cli("select", pool, *noisy, "--hours", 25 / 3600, "--domains", 4, "-o", table)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert list(rows[0]) == ["path", "speaker", "room", "text"]
    assert len(rows) > 8
    assert {row["room"] for row in rows} == {"noisy"}

    lexicon.write_text("".join(f"{word} {way}\n" for word in WORDS for way in WORDS[word]))
    cli("speech", "train", table, "--lexicon", lexicon, "-o", model, "--adapt", "domain", "--domains", 2)
    assert [f"d{row['code']}" for row in cli("codes", model, pool).rows] == al.load_model(
        model
    ).predict_domains(al.read_corpus(pool).recordings)


def test_a_selection_reads_back_from_anywhere(cli, model, archive, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("pool/audio", "far/away"):
        Path(folder).mkdir(parents=True)
    Path("link").symlink_to("far/away")
    shutil.copy(archive / "new/rain/rain-01.wav", "pool/audio/a.wav")
    shutil.copy(archive / "new/rain/rain-02.wav", os.fsdecode(b"pool/audio/caf\xe9.wav"))
    Path("pool/t.csv").write_text(
        "File Name;start;subtitles;note\naudio\\a.wav;0,5;a.srt;=žluť\naudio/a.wav;1,250;;007\nlost.wav;;;\n"
    )
    arguments = "select", "pool/t.csv", "pool/audio", "--like", archive / "new/rain", "--model", model
    Path("shown.csv").write_text(cli(*arguments, "--hours", 1, status=1).stdout)
    for name in ("link/t.csv", "link/t.xlsx", "t.jsonl"):
        cli(*arguments, "--hours", 1, "-o", name, status=1)

    def described(*sources):
        return {
            (each.path.resolve(), each.start, each.subtitles and each.subtitles.resolve(), note)
            for each in al.read_corpus(*sources).recordings
            for note in [each.columns.get("note", "")]
            if each.name != "lost.wav"
        }

    assert len(whole := described("pool/t.csv", "pool/audio")) == 4
    for name in ("shown.csv", "link/t.csv", "link/t.xlsx", "t.jsonl"):
        assert described(name) == whole
    assert "is an input" in cli(*arguments, "--hours", 1, "-o", "pool/t.csv", status=2).stderr
    assert "positive" in cli(*arguments, "--hours", "nan", status=2).stderr


def test_a_cluster_gives_the_local_codes_and_selection(cli, model, archive, dask_cluster):
    choice = "select", archive / "train", "--like", archive / "new/rain", "--hours", 0.004, "--domains", 4
    for arguments in (("codes", model, archive / "train"), choice):
        before = tasks_done(dask_cluster)
        assert cli(*arguments, "--cluster", dask_cluster.address).rows == cli(*arguments).rows
        assert tasks_done(dask_cluster) > before


def tasks_done(cluster):
    return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())
