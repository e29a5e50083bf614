"""The model's work outside the writing of recipes: translating an appearance, and reviewing an episode's videos."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from datafarm.admission.verdict import Verdict
from datafarm.appearance.record import Appearance
from datafarm.request import Request
from datafarm.workspace.folder import Folder
from datafarm.workspace.spending import Ledger, Purse

if TYPE_CHECKING:
    from datafarm.workbench.pictures import Picture


class Asker:
    """One command's, so that one budget covers all that it asks. The model's client is imported only if it is used."""

    def __init__(self, workspace: Folder, request: Request) -> None:
        self._file, self._request = workspace.spending_file, request
        self._spent_before = Ledger.load(self._file).usd
        self._lock = threading.Lock()  # two turns at once could each fit the budget, and together pass it

    def purse(self, job: str = "") -> Purse:
        request = self._request
        assert request.model
        purse = Purse(self._file, job, request.model, request.prices, request.budget)
        purse.spent_usd = Ledger.load(self._file).usd - self._spent_before
        return purse

    def translate(self, text: str) -> Appearance:
        from datafarm.agent.model import Model
        from datafarm.agent.translator import translate

        return translate(text, Model(self._request.model or ""), self.purse())

    def review(self, pairs: "Sequence[Picture]", appearance: Appearance, folder: Path) -> Verdict:
        from datafarm.agent.inspector import inspect
        from datafarm.agent.model import Model

        with self._lock:
            return inspect(pairs, appearance, folder, Model(self._request.model or ""), self.purse())
