"""Bad input ends in one message, before a server starts or anything is written."""

import json
import shutil
import subprocess
import sys
from dataclasses import fields

import pytest

from datafarm.cli.main import FarmOptions, RigOptions, main
from datafarm.request import Request
from tests.episodes import FRONT, make_dataset


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    def hold_still(path):
        path[:] = path[0]

    root = tmp_path_factory.mktemp("recordings")
    good = make_dataset(root / "good", [70])
    make_dataset(root / "still", [70], change=hold_still)
    make_dataset(root / "textless", [70], instruction=" | ")
    shutil.copytree(good, root / "no-video/dataset", ignore=shutil.ignore_patterns(FRONT))
    return root


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("run --calibration ./absent --out work", 2, "There is no folder ./absent"),
        ("run --calibration good/dataset --robot ur5 --out work", 2, "Unknown robot 'ur5'"),
        ("run --calibration good/dataset --units furlongs --out work", 2, "furlongs"),
        ("ground --calibration no-video/dataset --out work", 2, "lacks the file"),
        ("adapt --calibration still/dataset --out work", 3, "The arm never moves"),
        ("run juggle --calibration good/dataset --out work", 2, "No recipe fits 'juggle'"),
        ("run --calibration good/dataset --recipe fold --out work", 2, "There is no recipe 'fold'"),
        ("run --calibration textless/dataset --out work", 2, "no task text"),
        ("run --calibration good/dataset --out good/dataset/work", 2, "lies in the dataset"),
        ("run --calibration good/dataset --out good", 2, "not a workspace"),
        ("run --calibration good/dataset --out work --renderer oil", 2, "'photo', 'video' or 'sim'"),
        ("run --calibration good/dataset --out work --renderer video", 2, "Nothing was downloaded"),
        ("run --calibration good/dataset --out work --renderer video --checkpoint good", 2, "no diffusers checkpoint"),
        ("run --calibration good/dataset --out work --appearance felt --appearance lava", 2, "'lava' is not known"),
        ("run --calibration good/dataset --out work --review", 2, "needs a model"),
        ("verify work 0", 2, "not a workspace"),
        ("run --calibration good/dataset --out work --episodes many", 2, "--episodes"),
        ("run --calibration good/dataset", 2, "--out"),
        ("run absent.yaml", 2, "cannot be read"),
        ("farm work", 2, "not a workspace"),
        ("farm work --add 2 --episodes 3", 2, "either"),
        ("serve work --add 5", 2, "needs all of WORK, --cron and --add"),
        ("serve work", 2, "has not been adapted"),
        ("export work --out joined", 2, "not a workspace"),
        ("doctor work", 2, "not a workspace"),
        ("adapt --rig good --out work", 2, "--rig must name another workspace"),
        ("ground --calibration good/dataset --robot arm.yaml --out work", 2, "cannot be read"),
        ("drop work 3", 2, "not a workspace"),
        ("run --calibration good/dataset --out work --episodes 100001", 2, "100000"),
        ("run juggle --calibration good/dataset --out work --recipe agent", 2, "needs a model"),
        ("demo --robot ur5", 2, "no demo recording"),
    ],
)
def test_bad_input(recordings, monkeypatch, capsys, arguments, status, words):
    monkeypatch.chdir(recordings)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("datafarm.flows.machinery.embedded_server", lambda: pytest.fail("a server was started"))
    before = sorted(recordings.rglob("*"))
    assert main([*arguments.split(), "--json"]) == status
    out, err = capsys.readouterr()
    assert words in err and err.count("Error: ") == 1 and "Traceback" not in err
    assert json.loads(out)["exit_status"] == status
    assert sorted(recordings.rglob("*")) == before


def test_every_option_is_a_key_of_the_request():
    assert {field.name for field in (*fields(RigOptions), *fields(FarmOptions))} <= {*Request.model_fields, "out"}


def test_help_loads_nothing_heavy():
    script = "import sys; from datafarm.cli.main import main; main(['run', '--help']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "--calibration" in done.stdout
    assert not {"numpy", "pandas", "prefect", "torch"} & set(done.stdout.split())
