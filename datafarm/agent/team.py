"""Hands the work from role to role until there is a certificate."""

from functools import partial

from datafarm.agent.bench import Author, Bench, Note
from datafarm.agent.briefing import prompt
from datafarm.agent.certifying import certify
from datafarm.agent.conversation import Conversation
from datafarm.agent.expert_author import ExpertAuthor
from datafarm.agent.judge_author import JudgeAuthor
from datafarm.agent.model import Model
from datafarm.agent.reviewer import review
from datafarm.agent.scene_author import SceneAuthor, ground_bench
from datafarm.agent.tools import Result
from datafarm.errors import GateRefusal, InputError
from datafarm.progress import Progress, Step
from datafarm.workspace.spending import Purse

MOST_CERTIFICATIONS = 6
"""Each draws new seeds, so without a limit a poor expert would pass by luck in the end."""


class Team:
    def __init__(self, bench: Bench, model: Model, purse: Purse, progress: Progress) -> None:
        self._bench, self._model, self._purse, self._progress = bench, model, purse, progress
        self._review = partial(review, bench, self._step)
        self._judge = JudgeAuthor(bench)
        self._authors: dict[Author, SceneAuthor | JudgeAuthor | ExpertAuthor] = {
            "scene": SceneAuthor(bench),
            "judge": self._judge,
            "expert": ExpertAuthor(bench, self._review),
        }

    @property
    def stage(self) -> str:
        return self._bench.state.stage

    def prepare(self) -> None:
        bench = self._bench
        if not (bench.state.refusal and bench.folder.cameras_file.exists()):
            ground_bench(bench, bench.state.hints)

    def work(self) -> None:
        """Until the stage changes."""
        bench, stage = self._bench, self._bench.state.stage
        if bench.state.certifications >= MOST_CERTIFICATIONS:
            raise GateRefusal(
                f"The agent's recipe was refused {MOST_CERTIFICATIONS} times, so there is no certificate. Read the "
                f"transcripts in {bench.folder.root}. Reword the request, or delete that folder to start over."
            )
        if stage == "certify":
            self._progress(Step("Writing the recipe", note=f"certifying, ${self._purse.spent_usd:.2f} spent"))
            certify(bench, self._review, self._model.name)
        elif stage != "done" and (bench.state.talking or self._is_needed(stage)):
            self._converse(stage)

    def _is_needed(self, author: Author) -> bool:
        """A frozen judge, or a submitted expert, stands until there is something new to tell its author."""
        bench, code = self._bench, self._bench.state.sources.get(f"{author}.py")
        if code is None or any(note.to == author for note in bench.state.notes):
            return True
        if author == "judge" and (wrong := self._judge.mistakes(code)):
            bench.pass_on(
                "judge", Note(to="judge", text=f"The scene has changed, and your judge is now wrong.\n{wrong}")
            )
            return True
        bench.pass_on("certify" if author == "expert" else "expert")
        return False

    def _converse(self, author: Author) -> None:
        bench, role = self._bench, self._authors[author]
        conversation = Conversation(
            bench.folder.root / f"{author}.json", f"{author} author", prompt(author), role.tools
        )
        if not bench.state.talking:
            notes = [note.text for note in bench.state.notes if note.to == author]
            opening = [] if conversation.begun else [role.opening()]
            conversation.say(Result("\n\n".join([*opening, *notes])))
            bench.update(talking=True, notes=[note for note in bench.state.notes if note.to != author])
        while bench.state.talking and not bench.state.given_up:
            self._step(conversation)
        if reason := bench.state.given_up:
            raise InputError(
                f"The scene's author found that the request cannot be done on this rig: {reason}\n"
                f"Reword the request, or delete {bench.folder.root} to ask again."
            )

    def _step(self, conversation: Conversation) -> None:
        self._progress(Step("Writing the recipe", note=f"{conversation.role}, ${self._purse.spent_usd:.2f} spent"))
        conversation.step(self._model, self._purse)
