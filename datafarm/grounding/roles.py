"""Which thing was carried, and which it was set on or in."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from datafarm.errors import InputError
from datafarm.grounding.blobs import LIGHTNESS_GAIN, Blob
from datafarm.grounding.footage import evenly, lab
from datafarm.grounding.hints import Hints, PropHint, ThingHint
from datafarm.grounding.holds import Hold
from datafarm.grounding.solids import Solid
from datafarm.grounding.solver import Values
from datafarm.grounding.things import Finding, WorkArea

NUDGE_M, MISS_M = 0.08, 0.015
"""How far from the gripper a thing may first have stood: if it has moved since, and if it has not."""
CHANGED_TINT, MOVED_SHARE = 14.0, 0.35
HOLLOW_WORDS = re.compile(r"\b(in|into|inside|plate|bowl|dish|cup)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Roles:
    object: Solid | None
    goal: Solid | None
    props: dict[str, Solid]
    """Those of the request's `things` that it points at, by name."""
    others: tuple[Solid, ...]
    moved: frozenset[str]
    """The blocks of those that no longer stand where they did."""

    @property
    def handled(self) -> list[Solid]:
        return [*filter(None, (self.object, self.goal)), *self.props.values()]

    @property
    def solids(self) -> list[Solid]:
        return [*self.handled, *self.others]


def assign_roles(
    findings: list[Finding],
    values: Values,
    holds: list[Hold],
    area: WorkArea,
    hints: Hints,
    pointed: dict[str, Blob],
    task: str,
) -> tuple[Roles, Values]:
    for finding in findings:
        values = values | finding.values(finding.solid)
    moved = frozenset(finding.block for finding in findings if _moved(finding.solid, area.rows[1]))
    rise_m = area.place[2] - area.pick[2]

    def object_misfit(solid: Solid) -> float:
        width_miss = np.abs(solid.size(values) - holds[0].gap_m).min()
        stayed = solid.block not in moved and any(blob.shot.view.fixed for blob in solid.blobs)
        # One that seems to have stayed was put back, or is the surface's colour, and must lie between the fingers.
        return float(solid.footprint_distance(values, area.pick) + width_miss) / (MISS_M if stayed else NUDGE_M)

    def goal_misfit(solid: Solid) -> float:
        distance = solid.footprint_distance(values, area.place)
        beside = rise_m < 0.5 * solid.size(values)[2] and (distance > 0 or solid.shape(values).rolls)
        return np.inf if beside else distance / (NUDGE_M if solid.block in moved else MISS_M)

    def choose(role: str, misfit: Callable[[Solid], float] | None) -> Finding | None:
        """Takes it from the rest."""
        if blob := pointed.get(role):
            found = [f for f in rest if any(b.shot is blob.shot and b.overlap(blob) > 0.5 for b in f.blobs)]
            if not found:
                raise InputError(f"{role}.at points at nothing that could be measured, or at a thing that is taken.")
        else:
            free = [finding for finding in rest if not any(blob in finding.blobs for blob in pointed.values())]
            found = sorted((f for f in free if misfit(f.solid) <= 1), key=lambda f: misfit(f.solid)) if misfit else []
        rest[:] = [finding for finding in rest if not (found and finding is found[0])]
        return found[0] if found else None

    rest, guessing = list(findings), bool(holds) and not any(thing.carried for thing in hints.things)
    carried = choose("object", object_misfit if guessing else None)
    if carried is None and not hints.things:
        raise InputError(
            "The object that the gripper carried could not be found in the recording's first frames. Point at it "
            "with object.at in a request.yaml, or record again with it in plain view and clear of other things."
        )
    under = choose("goal", goal_misfit if guessing and carried else None)
    props = {
        hint.name: _hinted(found.solid, hint)
        for index, hint in enumerate(hints.things)
        if (found := choose(f"things.{index}", None))
    }
    goal = under.solid if under else None
    if under and goal and goal.kind == "cylinder":
        # An outline cannot show a hollow. The object sinking below the rim can, and so can the recording's words.
        sank = rise_m < 0.5 * goal.size(values)[2]
        goal = replace(goal, kind="dish") if sank or HOLLOW_WORDS.search(task) else goal
    others = tuple(finding.solid for finding in rest)
    lifted = _hinted(carried.solid, hints.object) if carried else None
    roles = Roles(lifted, goal and _hinted(goal, hints.goal), props, others, moved)
    by_block = {finding.block: finding for finding in findings}
    for solid in roles.solids:
        values = values | by_block[solid.block].values(solid)
    return roles, values


def _hinted(solid: Solid, hint: ThingHint | PropHint) -> Solid:
    return replace(solid, kind=hint.shape or solid.kind, known_size=hint.size_m)


def _moved(solid: Solid, after_row: int) -> bool:
    """Whether no fixed camera sees it in its first place again, once the work is done."""
    shares = []
    for blob in (blob for blob in solid.blobs if blob.shot.view.fixed):
        footage = blob.shot.view.footage
        mask = cv2.resize(blob.mask.astype(np.float32), footage.size, interpolation=cv2.INTER_AREA) > 0.5
        late = evenly(np.flatnonzero(footage.rows >= min(after_row, footage.rows[-1])), 5)
        first, *later = lab(footage.frames[[blob.shot.frame, *late]][:, mask]) * LIGHTNESS_GAIN
        shares += [(np.linalg.norm(now - first, axis=-1) > CHANGED_TINT).mean() for now in later]
    return bool(min(shares, default=0) > MOVED_SHARE)
