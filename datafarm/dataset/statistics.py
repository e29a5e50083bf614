"""The statistics that trainers normalize by. Quantiles come from pooled rows, never from averaging episodes'."""

from typing import Any

import numpy as np

from datafarm.records import Array

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
RANGES = (("min", "max"), ("q01", "q99"), ("q10", "q90"))

type Statistics = dict[str, list[Any]]


def row_statistics(rows: Array, least_spread: Array | float = 0.0) -> Statistics:
    """Of rows (frames, values). Whatever a trainer divides by is at least `least_spread`."""
    rows = rows.astype(float).reshape(len(rows), -1)
    stats = {"min": rows.min(0), "max": rows.max(0), "mean": rows.mean(0), "std": np.maximum(rows.std(0), least_spread)}
    stats |= dict(zip(QUANTILES, np.quantile(rows, list(QUANTILES.values()), axis=0), strict=True))
    for low, high in RANGES:
        widening = np.maximum(least_spread - (stats[high] - stats[low]), 0) / 2
        stats[low], stats[high] = stats[low] - widening, stats[high] + widening
    return {name: values.tolist() for name, values in stats.items()} | {"count": [len(rows)]}


def colour_statistics(counts: Array) -> Statistics:
    """Of pixel counts by channel and level (3, 256), on LeRobot's scale of 0 to 1 and in its shape (3, 1, 1)."""
    levels = np.arange(256) / 255
    shares = counts / counts.sum(axis=1, keepdims=True)
    mean = shares @ levels
    stats = {
        "min": levels[(counts > 0).argmax(axis=1)],
        "max": levels[::-1][(counts[:, ::-1] > 0).argmax(axis=1)],
        "mean": mean,
        "std": np.sqrt((shares * (levels - mean[:, None]) ** 2).sum(axis=1)),
    }
    stats |= {name: levels[(shares.cumsum(axis=1) >= share).argmax(axis=1)] for name, share in QUANTILES.items()}
    return {name: values.reshape(3, 1, 1).tolist() for name, values in stats.items()} | {
        "count": [int(counts[0].sum())]
    }
