"""Seeds are tried in rounds, so that what replaces a rejected attempt does not depend on which worker was quicker."""

from datafarm.appearance.record import Appearance
from datafarm.records import Record
from datafarm.workspace.files import read_record, write_record
from datafarm.workspace.folder import Folder
from datafarm.workspace.store import Store
from datafarm.workspace.tally import Tally


class _Round(Record):
    seeds: tuple[int, ...]


def begin_round(folder: Folder, tally: Tally) -> tuple[list[int], dict[int, Appearance]]:
    """Its untried seeds. A round that a kill cut short goes on, and its rejected attempts still count until it ends."""
    store, begun = Store(folder), set((read_record(_Round, folder.round_file) or _Round(seeds=())).seeds)
    rejected = begun.intersection(store.rejected_seeds())
    if left := begun - rejected - {*store.admitted_seeds(), *store.dropped_seeds()}:
        return tally.take_seeds(len(left)), {seed: store.outcome(seed, False).appearance for seed in rejected}
    seeds = tally.take_seeds(tally.missing)
    write_record(folder.round_file, _Round(seeds=tuple(seeds)))
    return seeds, {}
