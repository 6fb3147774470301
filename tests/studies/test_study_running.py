"""Workers, stores and the command."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from stickbreak.files import StudyStore
from stickbreak.verify import load_study, run_study, shipped_studies
from stickbreak.verify.studies.cluster_growth import ClusterGrowth

SLOWER = "sizes = [10, 100]", "sizes = [10, 500_000]", "replicates = 5", "replicates = 20"


def stored(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("replicates/*.json")}


def test_replicates_depend_on_the_seed_and_their_place_alone(study_file):
    study = load_study(study_file())
    outcomes = run_study(study, jobs=1).outcomes
    part = replace(study, cases=study.cases[1:], sizes=(100,), replicates=(3,))
    assert all(outcomes[key] == value for key, value in run_study(part, jobs=1).outcomes.items())
    assert run_study(study, jobs=2).to_json() == run_study(study, jobs=1).to_json()
    assert run_study(study, jobs=1, seed=1).outcomes != outcomes
    assert len({each.generator(0).random() for each in study.plan()}) == 20


def test_a_killed_study_resumes(study_file, run, tmp_path):
    command = "study", str(study_file(*SLOWER)), "--jobs", "1", "--json"
    with subprocess.Popen([sys.executable, "-m", "stickbreak.cli", *command]) as process:
        while len(stored("mine-results")) < 5 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    before = stored("mine-results")
    assert 5 <= len(before) < 80
    assert run(*command) == run_study(command[1], jobs=1).to_json()
    assert before.items() < stored("mine-results").items()


def test_a_dask_worker_may_die(study_file, tmp_path):
    distributed = pytest.importorskip("distributed")
    study, workers, killed = load_study(study_file(*SLOWER)), [], []
    # Without a dashboard, the scheduler and its workers still serve HTTP; keep it on loopback.
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options = {"scheduler_kwargs": {"dashboard": False}, "protocol": "tcp", "processes": False}
    with (
        distributed.LocalCluster(n_workers=0, **local, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
        command += ["--no-nanny", "--nthreads", "1", "--local-directory", str(tmp_path)]

        def kill_a_busy_worker(done, total):
            if done == total // 3:
                busy = next(address for address, keys in client.processing().items() if keys)
                killed.append(client.run(os.getpid, workers=[busy])[busy])
                os.kill(killed[0], signal.SIGKILL)

        try:
            workers += [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
            client.wait_for_workers(2, timeout=120)
            result = run_study(
                study,
                scheduler=cluster.scheduler_address,
                store=StudyStore(tmp_path),
                progress=kill_a_busy_worker,
            )
            assert [worker.pid for worker in workers if worker.poll() is not None] == killed != []
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert len(stored(tmp_path)) == 80
    assert result.to_json() == run_study(study, jobs=1).to_json()


@pytest.mark.parametrize("address", ["", "127.0.0.1", "foo://127.0.0.1:0"])
def test_a_malformed_address_is_refused_before_any_connection(study_file, monkeypatch, address):
    monkeypatch.setattr(pytest.importorskip("distributed"), "Client", None)
    with pytest.raises(OSError, match="cannot reach a Dask scheduler"):
        run_study(study_file(), scheduler=address)


def test_another_study_is_not_mixed_in(study_file, run):
    options = "--jobs", 1, "--out", "kept"
    run("study", study_file(), "--quick", *options)
    before = stored("kept"), Path("kept/report.html").read_bytes()
    assert "another seed" in run("study", study_file(), "--seed", 1, *options, code=2)
    edited = study_file("strength = 1", "strength = 2")
    assert "other cases" in run("study", edited, *options, code=2)
    assert before == (stored("kept"), Path("kept/report.html").read_bytes())
    damaged = min(before[0])
    damaged.write_text(damaged.read_text()[:50])
    assert f"{damaged} is damaged" in run("study", study_file(), *options, code=2)


@pytest.mark.parametrize("name", shipped_studies())
def test_a_store_of_format_1_still_resumes(name):
    """The files in saved/ are as users keep them, so never write them again."""
    folder = Path(__file__).with_name("saved") / name
    study = load_study(folder / "study.toml")
    outcomes = StudyStore(folder).load(study.fingerprint(0))
    assert set(outcomes) == set(study.plan())
    for outcome in outcomes.values():
        assert list(outcome.values) == [measure.name for measure in study.cases[0].measures]


def test_a_refused_replicate_is_counted_and_exits_3(study_file, run, monkeypatch):
    def simulate(self, size, rng, original=ClusterGrowth.simulate):
        if size == 100:
            raise ValueError("every class collapsed")
        return original(self, size, rng)

    monkeypatch.setattr(ClusterGrowth, "simulate", simulate)
    text = run("study", study_file(), "--jobs", 1, code=3)
    assert "10 of 20 replicates FAILED" in text
    assert "10 failed because every class collapsed" in text


def test_names_stay_text(study_file, run):
    name = "=<b>$\\\\x$[red]\\u001b"
    text = run("study", study_file('"HDP"', f'"{name}"'), "--jobs", 1)
    assert "=<b>$\\x$[red]\\x1b" in text
    assert "<b>" not in Path("mine-results/report.html").read_text()
    assert "\n'=<b>" in Path("mine-results/means.csv").read_text()


def test_show_and_bad_options(study_file, run):
    assert run("study", "refinement", "--show") == shipped_studies()["refinement"].read_text()
    assert "nor a shipped study (cluster-growth, " in run("study", "growth", code=2)
    assert "is a file" in run("study", study_file(), "--out", "mine.toml", code=2)
    assert "not both" in run("study", study_file(), "--jobs", 1, "--scheduler", "x", code=2)
    unhurried = study_file("[quick]\nsizes = [10]\nreplicates = 2", "")
    assert "no [quick] table" in run("study", unhurried, "--quick", code=2)
