import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

settings.register_profile("datafarm", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("datafarm")


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and robot models. Tests that use it are marked `real`."""
    return Path(os.environ["DATAFARM_SHARED"]).resolve()


@pytest.fixture(scope="session")
def gate():
    from datafarm.expectations.gate import run_gate

    return run_gate


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Takes minutes, so all tests share it, and none may change it."""
    from tests.demo import run_demo

    return run_demo(tmp_path_factory.mktemp("demo"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:  # each group runs in one process, so that its fixtures are made once
        item.add_marker(pytest.mark.xdist_group("demo" if "demo" in item.fixturenames else item.path.stem))
    if not os.environ.get("DATAFARM_SHARED"):
        for item in items:
            if item.get_closest_marker("real") or "shared" in item.fixturenames:
                item.add_marker(pytest.mark.skip(reason="DATAFARM_SHARED does not name the real recordings"))
