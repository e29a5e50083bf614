"""Which of the rig's things is the cup, the apple or the drum that a recipe asks for."""

from datafarm.authoring.sentence import MAX_CHARACTERS, read_lifting, read_placing, read_task, words
from datafarm.authoring.vocabulary import CLOTHS, NOUNS, SOLID_NOUNS, Form
from datafarm.errors import InputError
from datafarm.rig import Rig, Thing

FORMS = NOUNS | {
    "apple": (Form("sphere"), Form("fruit")),
    "scale": (Form("box", high=0.4),),
    "drum": (Form("cylinder"),),
}
ROLES = {"weigh_apple": ("apple", "scale"), "beat_drum": ("stick", "drum"), "stack_cups": ("cup", "cup")}
"""The object and the goal, in a recording of one of these tasks."""


def shown_as(rig: Rig, noun: str) -> Thing | None:
    """A shape vouches only for a plain solid or a cloth: a red ball is no apple, unless it is called one."""
    roles = [role for role, said in zip(("object", "goal"), _role_nouns(rig.task), strict=True) if said == noun]
    for thing in (thing for thing in rig.things if thing.role != "other" and not thing.mount):
        fits = any(form.fits(thing) for form in FORMS[noun]) if noun in FORMS else None
        called = words(thing.name)[-1:] == (noun,) or thing.role in roles
        if (called and fits is not False) or (fits and noun in (*SOLID_NOUNS, *CLOTHS)):
            return thing
        if thing.name == noun:
            key, kind = thing.role if thing.role != "prop" else "things", FORMS[noun][0].kind
            raise InputError(
                f"The {noun} was grounded as a {thing.shape.kind}, and this task needs a {kind} of the usual "
                f"proportions. Correct its shape or size_m under `{key}` in request.yaml, or give it another name."
            )
    return None


def _role_nouns(task: str) -> tuple[str | None, str | None]:
    task = task[:MAX_CHARACTERS]
    if placing := read_placing(task):
        return placing.object[-1], placing.goal[-1]
    if lifted := read_lifting(task):
        return lifted[-1], None
    return ROLES.get(read_task(task) or "", (None, None))
