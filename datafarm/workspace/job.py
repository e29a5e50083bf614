"""All that making an episode needs, read once so that an edit during the run cannot get in."""

from typing import Self

from datafarm.authoring.recipe import load_recipe
from datafarm.certification.certificate import Certificate, subject_of
from datafarm.errors import InputError
from datafarm.rendering.contract import Contract, draft_contract
from datafarm.request import Request
from datafarm.workspace.files import read_record
from datafarm.workspace.folder import Folder, Hashes
from datafarm.workspace.planning import cast_for


class Cast:
    """The rig with the instruction's roles, and the recipe: what a certificate is about."""

    def __init__(self, folder: Folder, request: Request) -> None:
        if (plan := folder.plan()) is None:
            raise InputError(f"{folder.root} has not been adapted. Run `datafarm adapt` first.")
        self.folder = folder
        self.plan = plan
        self.instruction = plan.instruction
        self.recipe = load_recipe(folder.recipe_folder)
        self.rig = cast_for(plan, self.recipe, folder.rig(), request.hints)
        self.subject = subject_of(self.rig, self.recipe, self.instruction)

    def certificate_in(self, folder: Folder) -> Certificate | None:
        """None if there is none, or it is void."""
        certificate = read_record(Certificate, folder.certificate_file)
        return certificate if certificate and certificate.subject == self.subject else None


class Job(Cast):
    """The same with a contract, which has no bounds of its own until `resume` finds them."""

    def __init__(self, folder: Folder, request: Request) -> None:
        super().__init__(folder, request)
        self.renderer, self.video = request.renderer, request.video
        self.contract = draft_contract(folder.rig_folder, self.subject.rig_hash, request.renderer, request.video)
        self.hashes = Hashes(
            rig=self.subject.rig_hash,
            recipe=self.subject.recipe_hash,
            instruction=self.subject.instruction_hash,
            contract=self.contract.hash,
        )

    def piloted_in(self, folder: Folder) -> Contract | None:
        """The folder's contract, if a pilot passed there with these very hashes."""
        plan, contract = folder.plan(), read_record(Contract, folder.contract_file)
        valid = plan and contract and plan.hashes == self.hashes and contract.hash == self.hashes.contract
        return contract if valid else None

    @classmethod
    def resume(cls, folder: Folder, request: Request) -> Self | None:
        """None unless the folder's looks, certificate and contract all hold for its rig and recipe as they now are."""
        if not (folder.has_looks() and folder.plan() and folder.recipe_folder.is_dir()):
            return None
        job = cls(folder, request)
        if not (job.certificate_in(folder) and (contract := job.piloted_in(folder))):
            return None
        job.contract = contract
        return job
