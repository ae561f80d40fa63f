"""The product as others get it: from a wheel, and as the Procfile's three processes."""

import json
import os
import shutil
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.running import Server, eventually

ROOT = Path(__file__).parents[1]
NOT_SHIPPED = ("tests", "docs", "benchmarks", "build", "dist", ".*", "__pycache__", "*.egg-info")


def test_a_wheel_holds_every_file_and_runs_away_from_the_checkout(tmp_path, home, monkeypatch):
    pytest.importorskip("setuptools", "77", reason="building a wheel needs setuptools 77")
    source = shutil.copytree(ROOT, tmp_path / "some-checkout", ignore=shutil.ignore_patterns(*NOT_SHIPPED))
    shipped = {f"turfwatch/{file.relative_to(source)}" for file in source.glob("*/**/*") if file.is_file()}
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert shipped - set(wheel.namelist()) == set()
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"turfwatch"}
        wheel.extractall(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    where = subprocess.run(
        [sys.executable, "-c", "import turfwatch; print(turfwatch.__file__)"], capture_output=True, text=True
    )
    assert where.stdout.startswith(str(tmp_path / "site"))

    server = Server(home)
    try:
        assert server.http.get("/").status_code == 200
        assert "<html" in server.get("report/rendered", format="html")["content"]
    finally:
        server.stop()


def test_the_procfile_runs_its_three_processes_together(tmp_path, home, cli):
    pytest.importorskip("honcho")
    home.mkdir()
    (home / "config.toml").write_text(
        f'[[buses]]\nsource = "{tmp_path}/bus.jsonl"\n[reports]\nschedule = "* * * * * *"'
    )
    (tmp_path / "bus.jsonl").write_text('{"kind": "message", "text": "Through the collector."}\n')
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {
        **os.environ,
        "PORT": str(port),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    with subprocess.Popen(
        ["honcho", "-f", ROOT / "Procfile", "start"], env=environment, stdout=subprocess.DEVNULL
    ) as honcho:
        try:
            eventually(lambda: honcho.poll() is not None or (home / "server.json").exists(), 180)
            assert json.loads((home / "server.json").read_text())["url"].endswith(f":{port}")
            assert (
                eventually(lambda: cli("events", "--kind", "message", "--json").json)[0]["text"]
                == "Through the collector."
            )
            assert eventually(lambda: cli("events", "--kind", "report", "--count").json, 120)
            assert honcho.poll() is None
        finally:
            honcho.terminate()
    assert cli("verify").status == 0
