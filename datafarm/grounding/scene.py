"""The surface and the things on it, fitted together with the cameras."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Self

import numpy as np

from datafarm.admission.verdict import Gate
from datafarm.authoring.sentence import MAX_CHARACTERS, read_closing
from datafarm.authoring.vocabulary import CASES
from datafarm.errors import InputError
from datafarm.grounding.arm_outline import Evidence
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.cloth import cloth_name, cloth_noun, find_cloth
from datafarm.grounding.described import coloured, described_things
from datafarm.grounding.grain import Grain
from datafarm.grounding.hints import Hints
from datafarm.grounding.history import follow_things
from datafarm.grounding.holds import Hold, find_pinches, holding
from datafarm.grounding.lid import Lid, find_lid
from datafarm.grounding.lid_shape import CASE, OPEN, at_angle
from datafarm.grounding.naming import name_things
from datafarm.grounding.quality import measure_grip, measure_surface, measure_things, measure_views
from datafarm.grounding.roles import Roles, assign_roles
from datafarm.grounding.sightings import Sightings
from datafarm.grounding.solids import SURFACE, Solid
from datafarm.grounding.solver import Term, Values, prior, solve
from datafarm.grounding.surface import surface_outline
from datafarm.grounding.thing_outline import ThingOutline
from datafarm.grounding.things import find_things, first_shots, pointed_blob, work_area
from datafarm.records import Array, Vector2
from datafarm.rig import Thing

GRIP_HEIGHT_M = 0.015
"""A first guess at the tool's height above the surface as it picks the object."""
GRIP_NOISE_M, GRIP_WORTH = 0.004, 10.0
GOOD_SHAPE = 0.8
"""Other things help to place the cameras only if their shape overlaps their masks this well."""


@dataclass(frozen=True)
class Scene:
    cameras: Cameras
    things: list[Thing]
    sightings: Sightings
    outline: tuple[Vector2, ...]
    solids: list[Solid] = field(default_factory=list)
    """Of the first things."""
    refusal: str = ""
    """Why there are no things."""

    @classmethod
    def bare(cls, cameras: Cameras, refusal: str) -> Self:
        rows, cameras = len(cameras.arm.state), cameras.refined(_height_m(cameras), [], [], [], [3, 2])
        return cls(cameras, [], Sightings(np.empty((rows, 0, 4, 4)), np.empty((rows, 0), bool)), (), [], refusal)


def ground_scene(
    cameras: Cameras, holds: list[Hold], hints: Hints, task: str, gate: Gate, progress: Callable[[str], None]
) -> Scene:
    progress("finding the objects")
    area = work_area(cameras, holds)
    shots = first_shots(cameras, holds, area)
    lid, cloth = None, None
    if (noun := cloth_noun(task, hints)) and not hints.things:
        cloth = find_cloth(cameras, shots, holds, area, hints.object.at)
        hints = hints.but(
            object=hints.object.but(name=hints.object.name or cloth_name(cloth, noun), shape="cloth", at=None)
        )
        area = replace(
            area, radius_m=area.radius_m + float(np.linalg.norm(cloth.solid.size(cloth.values(cloth.solid)))) / 4
        )
    elif not (holds or hints.things or hints.object.at):
        arm, closing = cameras.arm, read_closing(task[:MAX_CHARACTERS])
        if not closing and find_pinches(arm.robot, arm.link_poses(cameras.values, np.arange(len(arm.state)))):
            raise InputError(
                "The fingers close on nothing, or on something as thin as cloth. For a cloth, put "
                "`object: {shape: cloth}` in a request.yaml. If the object is rigid, point at it with object.at or "
                "describe it under `things`."
            )
        name = next((word for word in closing or () if word in CASES), "case")
        lid, values = find_lid(cameras, shots, area.rows[0], name, hints.surface_height_m is None)
        cameras, hints = replace(cameras, values=values), hints.but(things=lid.parts(values))
        area = replace(area, radius_m=area.radius_m + float(np.linalg.norm(CASE.size(values))) / 2)
    pointers = {"object": hints.object.at, "goal": hints.goal.at}
    pointers |= {f"things.{index}": thing.at for index, thing in enumerate(hints.things)}
    pointed = {key: pointed_blob(cameras, shots, key, at) for key, at in pointers.items() if at}
    known = described_things(hints, _height_m(cameras))
    if cloth:
        known += name_things(
            Roles(cloth.solid, None, {}, (), frozenset()), cameras.values | cloth.values(cloth.solid), hints
        )
    findings = find_things(cameras, shots, area, list(pointed.values()), known)
    if cloth:
        findings, pointed, holds = [cloth, *findings], pointed | {"object": cloth.blobs[0]}, []
    roles, values = assign_roles(findings, cameras.values, holds, area, hints, pointed, task)

    def outlined(things: list[Thing], height_m: float) -> tuple[Vector2, ...]:
        return hints.surface_outline or surface_outline(shots, things, roles.solids, height_m, area)

    progress("fitting cameras and objects together")
    cameras = _fit_together(replace(cameras, values=values), roles, holds, hints, lid, outlined)
    if lid:
        gate("grounding_lid", lid.measure(cameras)).require()
        hints = hints.but(things=lid.parts(cameras.values))
    things, sightings = _things(cameras, roles, holds, hints)
    if lid:  # it is the last thing
        angles, sightings.exact[:, -1] = lid.followed(cameras)
        sightings.poses[:, -1] = [OPEN.pose(at_angle(cameras.values, angle)) for angle in angles]
    outline = outlined(things, _height_m(cameras))
    if roles.handled:
        gate("grounding_things", measure_things(cameras, roles.handled, things)).require()
    if len(roles.handled) > 1 and not pointed:
        gate("grounding_views", measure_views(cameras, roles.handled)).require()
    for thing in (thing for thing in things if thing.role == "object" and holds):
        pick = work_area(cameras, holds).pick
        gate("grounding_grip", measure_grip(thing, holds[0], pick, _height_m(cameras))).require()
    gate("grounding_surface", measure_surface(outline)).require()
    return Scene(cameras, coloured(cameras, things, sightings), sightings, outline, roles.solids)


def _height_m(cameras: Cameras) -> float:
    return float(cameras.values[SURFACE][0])


def _things(cameras: Cameras, roles: Roles, holds: list[Hold], hints: Hints) -> tuple[list[Thing], Sightings]:
    """The solids, in their order, and then what the request describes."""
    things = [*name_things(roles, cameras.values, hints), *described_things(hints, _height_m(cameras))]
    moved = [index for index, solid in enumerate(roles.solids) if solid.block in roles.moved]
    return things, follow_things(cameras, things, moved, holds, hints)


def _grip_term(solid: Solid, hold: Hold) -> Term:
    """The fingers stop at one of the object's widths, unless they hold it askew."""

    def residuals(values: Values) -> Array:
        misses = solid.size(values)[:2] - hold.gap_m
        return np.asarray(misses[[np.abs(misses).argmin()]] / GRIP_NOISE_M)

    return Term([solid.block], residuals, weight=GRIP_WORTH)


def _fit_together(
    cameras: Cameras,
    roles: Roles,
    holds: list[Hold],
    hints: Hints,
    lid: Lid | None,
    outlined: Callable[[list[Thing], float], tuple[Vector2, ...]],
) -> Cameras:
    arm, height_m = cameras.arm, _height_m(cameras)
    free = [solid.block for solid in roles.solids] + ([SURFACE] if hints.surface_height_m is None else [])
    shared = [prior(SURFACE, np.array([height_m]), np.array([GRIP_HEIGHT_M]))]
    if lid:
        free, shared = [*free, CASE.block], [*shared, *lid.terms(arm)]
    if roles.object and holds:
        shared.append(_grip_term(roles.object, holds[0]))

    def terms(solids: list[Solid]) -> list[Term]:
        return [*shared, *(term for solid in solids for term in solid.terms(arm))]

    cameras = replace(cameras, values=solve(cameras.values, terms(roles.solids), free, steps=8))
    # A thing that is only roughly of its shape would bend the cameras to fit it.
    trusted = np.array(
        [solid not in roles.others or solid.overlap(cameras) > GOOD_SHAPE for solid in roles.solids], bool
    )
    rough = [solid for solid, good in zip(roles.solids, trusted, strict=True) if not good]
    weighed = terms([solid for solid in roles.solids if solid not in rough])
    rough_blocks = [solid.block for solid in rough]
    free = [block for block in free if block not in rough_blocks]
    cameras = cameras.refined(height_m, [], weighed, free, [4])
    things, sightings = _things(cameras, roles, holds, hints)
    evidence = lid.outlines(cameras) if lid else []
    evidence += _thing_outlines(cameras, roles, holds, sightings.exact[:, : len(trusted)] & trusted)
    evidence += _grains(cameras, outlined(things, _height_m(cameras)), things)
    cameras = cameras.refined(height_m, evidence, weighed, free, [5, 3, 2])
    return replace(cameras, values=solve(cameras.values, terms(rough), rough_blocks, steps=4))


def _thing_outlines(cameras: Cameras, roles: Roles, holds: list[Hold], standing: Array) -> list[Evidence]:
    """`standing` is (rows, solids). What the gripper holds hides part of the rest."""
    usable = standing & ~holding(holds, np.arange(len(standing)))[:, None]
    usable[0, : len(roles.handled)] = True
    return [ThingOutline(cameras.arm, view, roles.solids, usable) for view in cameras.views if usable.any()]


def _grains(cameras: Cameras, outline: tuple[Vector2, ...], things: list[Thing]) -> list[Evidence]:
    wrists, fixed = ([view for view in cameras.views if view.fixed == kind] for kind in (False, True))
    return [Grain(cameras.arm, *pair, outline, things) for pair in product(wrists, fixed)]
