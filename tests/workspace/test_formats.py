"""Records of the demo, as a release with no appearances stored them."""

from pathlib import Path

from datafarm.expectations.render import SUITE
from datafarm.rendering.contract import Contract
from datafarm.workspace.files import read_record
from datafarm.workspace.folder import Folder
from datafarm.workspace.generations import Origin
from datafarm.workspace.store import Outcome

STORED = Path(__file__).with_name("format-1")


def test_its_episodes_still_belong_to_its_contract():
    contract, outcome = read_record(Contract, STORED / "contract.json"), read_record(Outcome, STORED / "episode.json")
    assert contract.hash == outcome.hashes.contract == read_record(Origin, STORED / "datafarm.json").hashes.contract
    assert outcome.admitted and outcome.appearance.original
    assert SUITE.tightened(contract.bounds) != SUITE and not contract.planted


def test_its_rig_keeps_its_hash():
    assert Folder(STORED).rig_hash() == read_record(Contract, STORED / "contract.json").rig_hash
