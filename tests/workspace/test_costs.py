"""The ledger of machine time, and what it comes to in dollars."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from datafarm.errors import InputError
from datafarm.reporting.costs import costs_of, dollars, forecast
from datafarm.request import Prices, Rates, parse_request
from datafarm.tasks.meter import Meter
from datafarm.timing import Stage
from datafarm.workspace.effort import Effort, Efforts, book
from datafarm.workspace.files import write_record
from datafarm.workspace.folder import Folder, Plan
from datafarm.workspace.spending import Ledger, Purse, Turn, Usage

RATES = Rates(core_hour=3.6, gpu_hour=36, teleoperation_hour=360)  # a tenth of a cent, a cent and a dime a second


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two admitted episodes of 10 s and a rejected one, an author's $5, and 30 cents of reviews."""
    folder = Folder(tmp_path_factory.mktemp("work"))
    episode = Effort(cpu_s={Stage.DRAWING: 20}, gpu_s=4, admitted=1, data_s=10, disk_bytes=2_000_000)
    book(folder, episode + Effort(cpu_s={Stage.OTHER: 1000}, loading_gpu_s=100), adapting=True)
    book(folder, episode + Effort(cpu_s={Stage.OTHER: 20}), adapting=False)
    turn = Turn(time=datetime.now(UTC), job="0002", role="scene", model="m", usd=5, input_tokens=900, output_tokens=100)
    earlier = turn.but(job="0001"), turn.but(job="", role="video")  # of a task that was set aside
    folder.agent_folder.mkdir()
    write_record(folder.spending_file, Ledger(turns=(*earlier, turn)))
    write_record(folder.plan_file, Plan(instruction="x", recipe_origin="agent", recipe_origin_hash="", reviewed_on="a"))
    meter = Meter(folder.spending_file)
    Purse(folder.spending_file, "", "m", Prices(input=1000, output=2000), 1).pay(
        "video", Usage(input_tokens=100, output_tokens=100)
    )
    book(folder, episode.but(admitted=0, data_s=0) + meter.take().but(cpu_s={}), adapting=False)
    return folder


def test_rejections_and_reviews_fall_on_the_admitted_episodes_and_adapting_on_the_task(folder):
    costs = costs_of(folder, RATES)
    assert dict(costs.per_task) == pytest.approx({"cpu_s": 1000, "gpu_s": 100, "tokens": 1000, "usd": 7})
    assert dict(costs.per_episode) == pytest.approx({"cpu_s": 40, "gpu_s": 6, "tokens": 100, "usd": 0.25})
    assert costs.per_hour.usd == pytest.approx(90)


@given(st.floats(0, 1000))
def test_the_break_even_is_the_first_episode_at_which_farming_is_cheaper(folder, rate):
    costs = costs_of(folder, RATES.but(teleoperation_hour=rate))
    if (count := costs.break_even_episodes) is None:
        assert rate <= costs.per_hour.usd + 1e-9 and "no cheaper" in costs.text()
    else:
        saved = [n * (rate * 10 / 3600 - costs.per_episode.usd) for n in (count - 1, count)]
        assert saved[0] - 1e-6 <= costs.per_task.usd < saved[1] + 1e-6


def test_the_forecast_leaves_out_starting_up_and_follows_the_slower_of_cores_and_gpus(folder):
    assert (
        forecast(folder, RATES, 100, 2, 1)
        == "For 100 more episodes, expect about 28 minutes, 300 MB of disk and $24.30."
    )
    assert "about 1.7 hours, 3.0 GB" in forecast(folder, RATES, 1000, 64, 1)
    assert forecast(folder, RATES, 0, 2, 1) is None


def test_a_workspace_that_was_never_timed_has_no_costs(tmp_path):
    assert Efforts.of(Folder(tmp_path)) == Efforts() and costs_of(Folder(tmp_path), RATES) is None


def test_a_task_that_was_never_timed_is_not_called_free(tmp_path):
    book(Folder(tmp_path), Effort(cpu_s={Stage.DRAWING: 20}, admitted=1, data_s=10), adapting=False)
    costs = costs_of(Folder(tmp_path), RATES)
    assert costs.per_task is None and costs.break_even_episodes is None and "not measured" in costs.text()


def test_small_sums_keep_two_figures():
    assert list(map(dollars, [0, 0.000173, 0.082, 0.8, 1234.5])) == [
        "$0.00",
        "$0.00017",
        "$0.082",
        "$0.80",
        "$1,234.50",
    ]


@pytest.mark.parametrize(
    ("rates", "said"),
    [
        ({"cpu": 1}, "core_hour, gpu_hour"),
        *(({"gpu_hour": v}, "rates.gpu_hour") for v in (-1, "$2", True, float("nan"))),
    ],
)
def test_a_wrong_rate_is_named(rates, said):
    with pytest.raises(InputError, match=said):
        parse_request({"calibration": "a", "rates": rates})
