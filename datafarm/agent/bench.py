"""What the roles share: the state of their work, and the host that runs things for them."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, Protocol

from pydantic import Field

from datafarm.admission.verdict import Gate
from datafarm.authoring.recipe import FILES, Recipe
from datafarm.grounding.hints import Hints
from datafarm.records import Record
from datafarm.request import AGENT
from datafarm.rig import Rig
from datafarm.workspace.files import read_record, write_record
from datafarm.workspace.folder import Folder

type Author = Literal["scene", "judge", "expert"]
type Stage = Author | Literal["certify", "done"]


class Host(Protocol):
    gate: Gate

    def run[T](self, function: Callable[..., T], *args: Any) -> T:
        """In a worker."""

    def map[T](self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> list[T]: ...

    def ground(self, hints: Hints) -> None:
        """Into the bench's folder. After a refusal it holds the cameras, and no rig."""

    def fit_looks(self, hints: Hints) -> None: ...


class Note(Record):
    """For an author to read when their work comes back to them."""

    to: Author
    text: str


class State(Record):
    stage: Stage = "scene"
    talking: bool = False
    """Whether the stage's author has been handed the work."""
    notes: tuple[Note, ...] = ()
    hints: Hints
    refusal: str = ""
    """Grounding's, with those hints."""
    conditions: str = ""
    sources: dict[str, str] = Field(default_factory=dict)
    draft: str = ""
    """The expert that its author last tried."""
    certifications: int = 0
    vetoes: dict[str, str] = Field(default_factory=dict)
    """The reviewers' findings against recipes, by the key of what was reviewed."""
    given_up: str = ""


class Bench:
    def __init__(
        self, folder: Folder, host: Host, instruction: str, calibration: str, episode: int, hints: Hints
    ) -> None:
        self.folder, self.host, self.instruction = folder, host, instruction
        self.recording = calibration, episode
        self.users_hints = hints
        self._state_file = folder.root / "state.json"
        self.state = read_record(State, self._state_file) or State(hints=hints)

    def update(self, **changes: object) -> None:
        self.state = self.state.but(**changes)
        write_record(self._state_file, self.state)

    def pass_on(self, stage: Stage, *notes: Note, **changes: object) -> None:
        self.update(stage=stage, talking=False, notes=(*self.state.notes, *notes), **changes)

    def rig(self) -> Rig:
        return self.folder.rig()

    def recipe(self, **drafts: str) -> Recipe:
        """With these files, named without their ending, in place of those that were submitted."""
        sources = dict.fromkeys(FILES, "") | self.state.sources | {f"{name}.py": code for name, code in drafts.items()}
        return Recipe(name=AGENT, sources={file: code.strip() + "\n" for file, code in sources.items()})

    def with_source(self, author: Author, code: str) -> dict[str, str]:
        return self.state.sources | {f"{author}.py": code}

    def need_looks(self) -> None:
        self.host.fit_looks(self.state.hints)
