import os
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from archive_material import content

import audiolect as al
from audiolect.core import progress
from audiolect.models.gaussian import Mixtures, MixtureStatistics
from audiolect.models.topics import batches
from audiolect.runtime import parallel, workers

SMALL = ["--units", 8, "--domains", 4, "--symbols", 32]


def tasks_by_worker(dask):
    """How many tasks each worker has run so far."""
    return dask.client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_discover_gives_the_local_model_and_uses_both_workers(
    dask_cluster, archive, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(archive)
    local = cli("discover", "train", "-o", tmp_path / "local.model", *SMALL)
    before = tasks_by_worker(dask_cluster)
    remote = cli(
        "discover", "train", "-o", tmp_path / "remote.model", *SMALL, "--cluster", dask_cluster.address
    )
    assert (tmp_path / "remote.model").read_bytes() == (tmp_path / "local.model").read_bytes()
    assert remote.rows == local.rows
    assert [count > before[name] + 3 for name, count in tasks_by_worker(dask_cluster).items()] == [True, True]


@pytest.mark.parametrize("method", ["auto", "units", "class-gmm", "domains"])
def test_training_and_labelling_give_the_local_results(dask_cluster, archive, tmp_path, method):
    sizes = {"units": {"units": 8}, "domains": {"domains": 4, "symbols": 32}}.get(method, {})
    for name, where in (("local", None), ("remote", dask_cluster.client)):
        al.train(archive / "train", tmp_path / name, method=method, cluster=where, **sizes)
    assert (tmp_path / "remote").read_bytes() == (tmp_path / "local").read_bytes()
    for task in (al.predict, al.segment):
        model = tmp_path / "local"
        assert task(model, archive / "new", cluster=dask_cluster.file) == task(model, archive / "new")


def test_indexing_gives_the_local_archive_and_names_bad_files(dask_cluster, archive, cli, tmp_path):
    (tmp_path / "bad.wav").write_text("not audio")
    for name, where in (("local", []), ("remote", ["--cluster", dask_cluster.address])):
        done = cli(
            "index",
            archive / "new",
            tmp_path / "bad.wav",
            "-o",
            tmp_path / name,
            *SMALL[:4],
            *where,
            status=1,
        )
        assert "bad.wav: is not an audio" in done.stderr
    assert content(tmp_path / "remote") == content(tmp_path / "local")


def test_sharded_lda_is_the_same_on_a_cluster_and_close_to_unsharded(dask_cluster, rng, monkeypatch):
    counts = rng.poisson(40 * rng.dirichlet(np.full(3, 0.3), 600) @ rng.dirichlet(np.full(12, 0.3), 3))
    model = al.LatentDirichletAllocation(3, n_passes=4, learn_prior=True)
    whole, prior = model.fit(counts).components_, model.prior_
    monkeypatch.setattr(batches, "SHARD_COUNTS", 1)
    sharded, before = model.fit(counts).components_, tasks_by_worker(dask_cluster)
    with al.on_cluster(dask_cluster.client):
        np.testing.assert_array_equal(model.fit(counts).components_, sharded)
    assert sum(tasks_by_worker(dask_cluster).values()) >= sum(before.values()) + 4 * batches.LEAST_SHARDS
    np.testing.assert_allclose(sharded, whole, atol=1e-4)
    np.testing.assert_allclose(model.prior_, prior, rtol=1e-3)


def test_a_result_refers_to_the_model_that_was_sent(dask_cluster):
    model = Mixtures.of_single_gaussians(np.zeros((2, 3)), np.ones((2, 3)))
    with al.on_cluster(dask_cluster.client):
        found = parallel.map_reduce(lambda _: MixtureStatistics.zeros(model), range(4), None, portable=True)
    assert found.mixtures is model


class Saboteur:
    """A display that kills a worker while it is at work on the second round."""

    def __init__(self, client):
        self.victim = min(client.run(os.getpid).values())

    def say(self, message): ...

    def track(self, items, count, description, frames):
        for number, item in enumerate(items):
            if description.startswith("Round 2") and number == 0:
                assert count > 4
                os.kill(self.victim, signal.SIGKILL)
                self.victim = None
            yield item


def test_a_worker_that_is_killed_in_a_round_changes_nothing(dask_cluster, archive, tmp_path):
    clips, model = al.read_corpus(archive / "train").recordings * 12, al.AcousticUnits(8, n_rounds=3)
    model.fit(clips).save(tmp_path / "local")
    saboteur = Saboteur(dask_cluster.client)
    try:
        with al.on_cluster(dask_cluster.address), progress.showing(saboteur):
            model.fit(clips).save(tmp_path / "remote")
        assert saboteur.victim is None
        assert len(dask_cluster.client.nthreads()) == 1
    finally:
        dask_cluster.add_worker()
        dask_cluster.client.wait_for_workers(2, timeout=120)
    assert (tmp_path / "remote").read_bytes() == (tmp_path / "local").read_bytes()


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs a file that only this process has")
def test_workers_that_lack_the_files_say_so(dask_cluster, tmp_path):
    import fcntl

    with (tmp_path / "a.wav").open("w") as file:
        own = fcntl.fcntl(file, fcntl.F_DUPFD, 900)
        with pytest.raises(al.AudiolectError, match="a worker cannot see"):
            al.discover(al.Corpus((al.Recording(f"/proc/self/fd/{own}"),)), cluster=dask_cluster.client)
        os.close(own)


def test_a_wrong_address_gets_a_clear_error(dask_cluster, archive, cli, tmp_path, monkeypatch):
    command = "discover", archive / "new", "-o", tmp_path / "model", "--cluster"
    assert "no scheduler file" in cli(*command, tmp_path / "none.json", status=2).stderr
    assert "no Dask scheduler answers" in cli(*command, "nonsense://", status=1).stderr
    assert "that is a worker" in cli(*command, min(dask_cluster.client.nthreads()), status=1).stderr
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "timed out" in cli(*command, f"127.0.0.1:{silent.getsockname()[1]}", status=1).stderr.lower()
