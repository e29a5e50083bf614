"""Certifies what the authors submitted, and sends each kind of fault back to the one who can mend it."""

from datafarm.agent.bench import Author, Bench, Note
from datafarm.agent.judge_author import evidence
from datafarm.agent.reviewer import Review
from datafarm.certification import certificate as certificates
from datafarm.certification.checks import run_checks
from datafarm.certification.trials import trial_of
from datafarm.errors import GateRefusal, InputError
from datafarm.workbench.scenes import OTHER_LABEL
from datafarm.workbench.trying import Try, try_seed
from datafarm.workspace.files import read_record

REVIEWED = 3
SURE_SHARE = 0.9
"""A refused expert that succeeds this often was refused for its layouts."""


def certify(bench: Bench, review: Review, model: str) -> None:
    rig, recipe, folder = bench.rig(), bench.recipe(), bench.folder
    subject = certificates.subject_of(rig, recipe, bench.instruction)
    if (kept := read_record(certificates.Certificate, folder.certificate_file)) and kept.subject == subject:
        return bench.pass_on("done")
    if veto := bench.state.vetoes.get(subject.key):
        return _return_to_all(bench, f"Nothing has changed since a reviewer found the request not done: {veto}")
    try:
        checks = bench.host.run(run_checks, rig, recipe, bench.instruction)
    except InputError as error:
        authors: tuple[Author, ...] = ("judge", "expert")
        return _return_to(bench, next((a for a in authors if f"{a}.py" in str(error)[:80]), "scene"), str(error))
    if wrong := evidence(check for check in checks if check.kind in ("goal_state", "near_miss", "sabotage")):
        return _return_to(bench, "judge", f"Certification showed the judge to be wrong.\n\n{wrong}")
    if wrong := evidence(checks):
        return _return_to(bench, "scene", f"Certification found faults in the props.\n\n{wrong}")

    seeds = certificates.unseen_seeds(subject, folder.ledger_folder)
    runs = bench.host.map(try_seed, [(rig, recipe, bench.instruction, seed) for seed in seeds])
    if broken := next((run for run in runs if run.broken), None):
        author: Author = (
            "judge" if broken.broken == "judge.py" else "scene" if broken.broken == "scene.py" else "expert"
        )
        return _return_to(bench, author, f"On an unseen layout, your code failed: {broken.failure}")
    if any(run.rollout and run.rollout.instruction != bench.instruction for run in runs):
        return _return_to(bench, "scene", OTHER_LABEL)
    if sum(bool(run.measurements["solved_at_start"]) for run in runs) > (1 - SURE_SHARE) * len(runs):
        return _return_to(bench, "scene", "In many layouts, the judge finds the task done before the arm moves.")
    trials = [trial_of(run.rollout, run.failure, run.measurements) for run in runs if run.rollout]
    certificate = certificates.weigh(rig, subject, checks, trials, bench.host.gate, folder.ledger_folder)
    latest = certificate.rounds[-1]
    try:
        certificates.require(certificate, bench.host.gate)
    except GateRefusal as refusal:
        certificates.enter(certificate, folder.ledger_folder)
        author = "scene" if certificate.successes >= SURE_SHARE * certificate.trials else "expert"
        return _return_to(bench, author, str(refusal))

    shown = _most_unlike([run for run in runs if run.seed not in latest.failed_seeds])
    verdict = review(shown, "")
    # The round is entered only after its review, so that an interrupted one resumes on the same trials.
    if not verdict.done:
        bench.update(vetoes=bench.state.vetoes | {subject.key: verdict.finding})
        text = f"A reviewer saw rollouts that the judge passed, and found the request not done: {verdict.finding}"
        return _return_to_all(bench, text)
    signed = certificates.Review(model=model, seeds=tuple(run.seed for run in shown), finding=verdict.finding)
    recipe.save(folder.recipe_folder)
    folder.ledger_folder.mkdir(exist_ok=True)
    certificate.but(review=signed).save(folder.certificate_file)
    certificates.enter(certificate, folder.ledger_folder)
    return bench.pass_on("done")


def _return_to_all(bench: Bench, text: str) -> None:
    _return_to(bench, "scene", text, Note(to="judge", text=text), Note(to="expert", text=text))


def _return_to(bench: Bench, author: Author, text: str, *more: Note) -> None:
    bench.pass_on(author, Note(to=author, text=text), *more, certifications=bench.state.certifications + 1)


def _most_unlike(runs: list[Try]) -> list[Try]:
    """The shortest, a middling one and the longest, since a trick often shows in how long it takes."""
    ordered = sorted(runs, key=lambda run: run.measurements["duration_s"])
    return [ordered[round(share / (REVIEWED - 1) * (len(ordered) - 1))] for share in range(REVIEWED)]
