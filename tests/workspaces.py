"""A delivered workspace of made-up episodes, which takes no simulation."""

from datafarm.admission.verdict import Verdict
from datafarm.certification.certificate import Certificate, subject_of
from datafarm.rendering.contract import Contract
from datafarm.workspace.files import write_record
from datafarm.workspace.folder import Hashes, Plan
from datafarm.workspace.generations import build_generation, swap_in
from datafarm.workspace.store import Outcome, Store
from datafarm.workspace.workspace import Workspace
from tests.episodes import LAYOUT, RIG, make_episode
from tests.recipes import PICK_PLACE

PASSED = tuple(Verdict(gate=gate, reasons=()) for gate in ("rollout", "render"))


def delivered_workspace(root, seeds, instruction="Put the blue block on the red block", rig=RIG):
    """Called again on the same folder, it delivers a new generation."""
    work, subject = Workspace(root), subject_of(rig, PICK_PLACE, instruction)
    hashes, store = Hashes(rig="r", recipe="p", instruction=subject.instruction_hash, contract="c"), Store(work)
    work.rig_folder.mkdir(parents=True, exist_ok=True)
    rig.save(work.rig_folder)
    work.request_file.write_text("calibration: a/b")
    write_record(work.plan_file, Plan(instruction=instruction, recipe_origin="", recipe_origin_hash="", hashes=hashes))
    figures = {"successes": 99, "trials": 100, "lower_bound": 0.946, "coverage": 1, "workspace_m2": 1}
    Certificate(subject=subject, rounds=(), checks=(), **figures).save(work.certificate_file)
    Contract(renderer="photo", rig_hash="r", looks_hash="l", reference_frames={}).save(work.contract_file)
    for seed in set(seeds) - set(store.admitted_seeds()):
        make_episode(attempt := store.begin(seed), seed)
        store.settle(
            attempt, Outcome(seed=seed, instruction=instruction, renderer="photo", hashes=hashes, verdicts=PASSED)
        )
    swap_in(work, build_generation(work, LAYOUT, hashes, [store.episode(seed, hashes) for seed in seeds]))
    return work
