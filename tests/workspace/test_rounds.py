from hypothesis import given
from hypothesis import strategies as st

from datafarm.admission.verdict import Verdict
from datafarm.appearance.mix import Mix
from datafarm.appearance.words import read_words
from datafarm.workspace.folder import Folder, Hashes
from datafarm.workspace.rounds import begin_round
from datafarm.workspace.store import Outcome, Store
from datafarm.workspace.tally import Tally

MIX = Mix((read_words("oak"), read_words("felt")), original_share=0.5)
MADE = {"instruction": "", "renderer": "photo", "hashes": Hashes(rig="", recipe="", instruction="", contract="")}


def farm(folder, bad, attempts=99):
    """The admitted episodes' appearances, after at most this many more attempts."""
    store = Store(folder)
    admitted = {seed: store.outcome(seed).appearance for seed in store.admitted_seeds()}
    tally = Tally(8 - len(admitted), 0, [*admitted, *store.rejected_seeds()], (17, 20))
    while tally.missing:
        seeds, rejected = begin_round(folder, tally)
        for seed, appearance in MIX.deal(seeds, admitted | rejected, []):
            if (attempts := attempts - 1) < 0:
                return admitted
            reasons = ("bad",) * (seed in bad)
            verdicts = Verdict(gate="rollout", reasons=()), Verdict(gate="render", reasons=reasons, causes=reasons)
            store.settle(
                store.begin(seed), outcome := Outcome(seed=seed, appearance=appearance, verdicts=verdicts, **MADE)
            )
            tally.count(outcome)
            admitted |= {} if reasons else {seed: appearance}
    return admitted


@given(bad=st.sets(st.integers(0, 10), max_size=4), attempts=st.integers(0, 10))
def test_a_kill_changes_no_episodes_appearance_and_rejections_leave_the_mix_whole(tmp_path_factory, bad, attempts):
    undisturbed, killed = (Folder(tmp_path_factory.mktemp("work")) for _ in range(2))
    farm(killed, bad, attempts)
    wanted = farm(undisturbed, bad)
    assert farm(killed, bad) == wanted and sum(each.original for each in wanted.values()) == 4
