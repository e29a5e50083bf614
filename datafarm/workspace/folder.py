"""Where things lie in a workspace, and the records that say what made them."""

import hashlib
from pathlib import Path

from datafarm.errors import InputError
from datafarm.grounding.hints import Hints
from datafarm.records import Record
from datafarm.rendering.tabletop import TABLETOP_FILE
from datafarm.rig import CAMERAS_FILE, RIG_FILE, Rig
from datafarm.workspace.files import read_record


class Hashes(Record):
    """Of all that decides an episode, besides its seed."""

    rig: str
    recipe: str
    instruction: str
    contract: str


class Source(Record):
    """`rig/source.json`: what the rig was grounded on. It is written once grounding has finished."""

    calibration: str
    episode: int
    recording_hash: str
    hints: Hints
    files_hash: str | None = None
    """Of the files that the hints name."""
    whole: bool = True
    """False if the things were refused, so that the rig holds only the cameras."""
    looks_rig_hash: str | None = None
    """Of the rig that the looks were fitted to, once they are."""

    @property
    def things_key(self) -> str:
        """Of all that decides which real thing a name stands for."""
        pointers = [self.hints.object.at, self.hints.goal.at, *(thing.at for thing in self.hints.things)]
        return hashlib.sha256(repr((self.recording_hash, pointers)).encode()).hexdigest()

    def sees_as(self, other: "Source | None") -> bool:
        """Whether the cameras that were found for one hold for the other."""
        keys = {"robot", "units", "motor_calibration", "arm_spacing_m", "cameras", "intrinsics", "rig"}
        mine, theirs = (
            each and (each.recording_hash, each.files_hash, each.hints.model_dump(include=keys))
            for each in (self, other)
        )
        return mine == theirs

    def asks_as(self, other: "Source | None") -> bool:
        return other is not None and self.sees_as(other) and self.hints == other.hints

    def grounds_as(self, other: "Source | None") -> bool:
        """Whether the other's rig is this one's, with its things."""
        return other is not None and other.whole and self.asks_as(other)


class Plan(Record):
    """`plan.json`: what the request came to."""

    instruction: str
    recipe_origin: str
    """The name or folder that `recipe/` was copied from."""
    recipe_origin_hash: str
    reviewed_on: str = ""
    """For the agent's recipe, the `Source.things_key` of the rig on which a reviewer held it to the instruction."""
    hashes: Hashes | None = None
    """Set once the pilot has passed."""


class Folder:
    """A workspace's paths. A draft has the same."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.request_file = root / "request.yaml"
        self.plan_file = root / "plan.json"
        self.rig_folder = root / "rig"
        self.source_file = root / "rig/source.json"
        self.cameras_file = root / "rig" / CAMERAS_FILE
        self.guesses_picture = root / "rig/guesses.png"
        self.recipe_folder = root / "recipe"
        self.certificate_file = root / "certificate.json"
        self.ledger_folder = root / "certification"
        self.contract_file = root / "contract.json"
        self.agent_folder = root / "agent"
        self.spending_file = root / "agent/ledger.json"
        self.appearances_folder = root / "appearances"
        self.tabletop_file = root / "rig" / TABLETOP_FILE
        self.tries_folder = root / "tries"
        self.doctor_folder = root / "doctor"
        self.effort_file = root / "effort.json"
        self.runs_folder = root / "runs"
        self.dropped_folder = root / "dropped"
        self.expectations_file = root / "expectations.yaml"
        self.data_docs_folder = root / "data_docs"
        self.dataset_measurements_file = root / "generations/dataset.csv"
        self.adding_file = root / ".adding-to"
        self.round_file = root / ".round"
        self.attempts_folder = root / "attempts"
        self.episodes_folder = root / "episodes"
        self.rejected_folder = root / "rejected"
        self.generations_folder = root / "generations"
        self.dataset = root / "dataset"
        self.report_file = root / "report.html"

    def source(self) -> Source | None:
        """None unless a rig has been grounded here."""
        return read_record(Source, self.source_file) if (self.rig_folder / RIG_FILE).exists() else None

    def plan(self) -> Plan | None:
        return read_record(Plan, self.plan_file)

    def rig(self) -> Rig:
        """As grounded: the roles are the recording's."""
        if (rig := read_record(Rig, self.rig_folder / RIG_FILE)) is None:
            raise InputError(f"{self.root} has no rig. Run `datafarm ground` or `datafarm adapt` first.")
        return rig

    def rig_hash(self) -> str:
        return hashlib.sha256(self.rig().model_dump_json().encode()).hexdigest()

    def has_looks(self) -> bool:
        source = self.source()
        return source is not None and source.looks_rig_hash == self.rig_hash() and (self.rig_folder / "looks").is_dir()
