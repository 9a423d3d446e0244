"""A real Dask scheduler and two worker processes, all on loopback."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from tagkin import Library, Reporter, TagkinError

distributed = pytest.importorskip("distributed")


def start_loopback_cluster(n_workers, directory, **options):
    return distributed.LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=directory,
        **options,
    )


def test_cluster_matches_local_vectors_when_a_worker_is_killed(
    sample_library, tmp_path, monkeypatch
):
    expected = (
        Library.open(sample_library.directory, features="color-moments")
        ._workspace.get_photo_set()
        .load_vectors()
    )
    monkeypatch.setenv("TAGKIN_HOME", str(tmp_path / "second-home"))
    with (
        start_loopback_cluster(2, tmp_path) as cluster,
        distributed.Client(cluster) as client,
    ):
        worker_pids = list(client.run(os.getpid).values())

        class WorkerKillingReporter(Reporter):
            @contextmanager
            def progress(self, task, total=None):
                def advance(steps):
                    if task == "Scanning photos" and steps and len(worker_pids) == 2:
                        os.kill(worker_pids.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

                yield advance

        summary = Library.open(
            sample_library.directory,
            features="color-moments",
            cluster=cluster.scheduler_address,
            reporter=WorkerKillingReporter(),
        ).scan()
    assert (len(worker_pids), summary.n_computed, summary.skipped) == (1, 96, {})
    reopened = Library.open(sample_library.directory, features="color-moments")
    assert reopened.scan().n_computed == 0
    np.testing.assert_array_equal(reopened._workspace.get_photo_set().load_vectors(), expected)


def test_closed_cluster_raises(sample_library, tmp_path):
    with start_loopback_cluster(1, tmp_path) as cluster:

        class ClusterClosingReporter(Reporter):
            @contextmanager
            def progress(self, task, total=None):
                yield lambda steps: task == "Scanning photos" and cluster.close()

        library = Library.open(
            sample_library.directory,
            features="hsv",
            cluster=cluster.scheduler_address,
            reporter=ClusterClosingReporter(),
        )
        with pytest.raises(TagkinError, match="resumes where"):
            library.scan()


def create_documented_credentials(home_directory):
    """Run the credential lines of the SLURM job in the docs, and return its DASK_CONFIG."""
    page = (Path(__file__).parents[2] / "docs/speed.md").read_text("utf-8")
    lines = page[page.index("umask 077") : page.index("address=tls://")].splitlines()
    script = "\n".join(line for line in lines if not line.startswith("trap"))
    home_directory.mkdir()
    subprocess.run(["bash", "-ec", script], env={**os.environ, "HOME": home_directory}, check=True)
    (config_path,) = home_directory.glob("*/dask.yaml")
    return config_path


@pytest.mark.skipif(os.name != "posix" or not shutil.which("openssl"), reason="needs openssl")
def test_tls_cluster_accepts_only_its_own_credentials(sample_library, tmp_path):
    import dask
    import yaml

    config_path, foreign_config_path = (
        create_documented_credentials(tmp_path / name) for name in ("own", "foreign")
    )
    assert all(path.stat().st_mode & 0o077 == 0 for path in (tmp_path / "own").rglob("*"))

    def read_yaml(path):
        return yaml.safe_load(path.read_text())

    def run_scan(address, dask_config):
        command = [sys.executable, "-m", "tagkin", "scan", sample_library.directory]
        return subprocess.run(
            [*command, "--features", "hsv", "--cluster", address],
            env={**os.environ, "DASK_CONFIG": dask_config},
            capture_output=True,
            text=True,
        )

    with dask.config.set(dask.config.merge(dask.config.config, read_yaml(config_path))):
        security = distributed.Security()
    # This client trusts the scheduler, but the scheduler does not trust its certificate.
    foreign_config = read_yaml(foreign_config_path)
    foreign_config["distributed"]["comm"]["tls"]["ca-file"] = security.tls_ca_file
    foreign_config_path.write_text(yaml.safe_dump(foreign_config))
    with start_loopback_cluster(1, tmp_path, security=security, protocol="tls://") as cluster:
        address = cluster.scheduler_address
        assert address.startswith("tls://127.0.0.1:")
        missing = run_scan(address, tmp_path / "missing.yaml")
        assert missing.returncode == 2 and "DASK_CONFIG" in missing.stderr
        foreign = run_scan(address, foreign_config_path)
        assert foreign.returncode == 2 and "same credentials" in foreign.stderr
        accepted = run_scan(address, config_path)
        assert accepted.returncode == 0, accepted.stderr
    assert Library.open(sample_library.directory, features="hsv").scan().n_computed == 0
