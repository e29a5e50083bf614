"""The experiment's figures, from its trials."""

import numpy as np
import pandas as pd

from datafarm.comparison import Rate
from datafarm.records import Array

RESAMPLES = 10_000


def report(trials: pd.DataFrame) -> str:
    """Each row is a trial: policy, seed, condition, layout and success."""
    wins = {
        key: table.pivot(index="seed", columns="layout", values="success").to_numpy(float)
        for key, table in trials.groupby(["condition", "policy"], sort=False)
    }
    rates = {(condition, policy): _resampled(won, policy) for (condition, policy), won in wins.items()}
    lines = [
        f"{', '.join(key)}: {Rate.of(f'{won.sum():.0f}/{won.size}').text()}; by seed {won.sum(axis=1).astype(int)}"
        for key, won in wins.items()
    ]
    for condition, policy in wins:
        farm, other, original = (condition, "farm"), (condition, policy), ("original", "farm")
        if policy in ("demos", "sim") and farm in wins:
            lead, (low, high) = wins[farm].mean() - wins[other].mean(), _interval(rates[farm] - rates[other])
            lines.append(f"{condition}, farm less {policy}: {100 * lead:+.1f} points ({low:+.0f} to {high:+.0f})")
        if other == farm != original and original in wins and rates[original].all():
            kept, (low, high) = wins[farm].sum() / wins[original].sum(), _interval(rates[farm] / rates[original])
            lines.append(f"{condition}, farm keeps {kept:.1%} ({low:.0f} to {high:.0f})")
    return "\n".join(lines)


def _resampled(won: Array, policy: str) -> Array:
    """Rates with seeds and layouts drawn again. Policies share their layouts, and conditions their seeds too."""
    layouts, seeds = (
        np.random.default_rng(stream).multinomial(count, np.full(count, 1 / count), RESAMPLES) / count
        for stream, count in ((0, won.shape[1]), (list(policy.encode()), won.shape[0]))
    )
    return np.asarray(((seeds @ won) * layouts).sum(axis=1))


def _interval(resampled: Array) -> Array:
    return 100 * np.quantile(resampled, [0.025, 0.975])
