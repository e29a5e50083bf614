"""Paths that touch nothing, with the small errors of aim that a policy learns to correct."""

from itertools import product

import numpy as np
from scipy.spatial import Delaunay

from datafarm.records import Array
from datafarm.simulation.aims import heading_of, wrapped
from datafarm.simulation.clearance import ROOM_TO_TARGET_M
from datafarm.simulation.crew import SkillFailure
from datafarm.simulation.detour import detour
from datafarm.simulation.physics import Physics
from datafarm.simulation.planner import TRANSIT_ROOM_M, Hold, Planner, curve

HOVER_PER_REACH = 0.1
AIM_ERROR_PER_REACH, LAST_ERROR_PER_REACH, LAST_TURN_RAD = 0.01, 0.02, 0.6
SIGHTING_HOVERS, SIGHTING_ERROR_PER_REACH = 0.9, 0.075
DRIFT_PER_REACH, MOST_DRIFT_M = 0.12, 0.06
SAFE_GAP_M = 0.007
"""An error that is made on purpose leaves this much between hand and prop, for the errors of grounding."""
ROUTES = ((1, 1), (1.2, 1), (1.2, 0.5), (1, 0), (1.4, 0.5), (1.9, 0), (2.5, 0.5), (3.2, 0))
"""To try in turn: the height in hovers, and the share of the aim's error and of the bow."""
SLANTS = (0.5, 1, 0)
DETOURS, STRIDES = 3, (8, 5, 3)
"""A detour is smoothed by keeping only one posture in so many."""
UP = np.array([0.0, 0.0, 1.0])


class NoPath(SkillFailure):
    pass


class Routes:
    def __init__(self, physics: Physics, planner: Planner, rng: np.random.Generator) -> None:
        self._physics, self._planner, self._rng = physics, planner, rng

    def down_on(
        self, end: Array, hold: Hold | None, near: int | None, aimed: bool = False, sighting: bool = False
    ) -> Array:
        """A path that comes down on `end` from above. Its aim starts a little off, and its middle bows to one side.

        The hand may pass close to the prop `near`, which it is `aimed` at or else has just left.
        """
        planner, props = self._planner, self._physics.base_from_props
        here = self._physics.target[planner.joints]
        start_at, end_at = (planner.kinematics.tool(joints[:-1])[:3, 3] for joints in (here, end))
        hover = self.hover_m()
        for hovers, daring in ROUTES:
            top = max(end_at[2], start_at[2] if hold else -np.inf) + hovers * hover
            leave = self.rise(here, top - start_at[2], 0) if top - start_at[2] > 0.01 else []
            arrive = self.rise(end, top - end_at[2], daring)[::-1]
            if sighting and daring:
                arrive = [self._sighting(arrive[0], hover, daring)] * 2 + arrive
                leave += [self._lookout([here, *leave][-1], end[-1], daring)] * 2
            middle = ([here, *leave][-1] + arrive[0]) / 2
            bow = self._rng.uniform(-1, 1, 3) * (0.15, 0.15, 0.05) * np.linalg.norm(end_at - start_at) * daring
            middle[:-1] = planner.moved(middle[:-1], bow)
            middle[-1] = end[-1]
            waypoints = [here, *leave, middle, *arrive, end]
            if daring and aimed and near is not None and not self._keeps_off(curve(waypoints, 60)[30:], near):
                continue
            if planner.is_clear(curve(waypoints, 28), props, near, hold):
                return curve(waypoints, 120)
        return self._round([here, *self.rise(here, hover, 0)], [*self.rise(end, hover, 0)[::-1], end], hold, near)

    def away(self, hold: Hold | None, near: int | None) -> Array:
        """A short path upwards. Its start may graze what the hand has just left, but no more than it does now."""
        planner, props = self._planner, self._physics.base_from_props
        here, found = self._physics.target[planner.joints], []
        least_m = min(planner.spare_m(here, props, near, hold), 0) - ROOM_TO_TARGET_M
        for slant, share in product(SLANTS, (1, 0.8, 0.6, 0.4)):
            path = curve([here, *self.rise(here, share * self.hover_m(), 0, slant)], 21)
            spares = [planner.spare_m(joints, props, near, hold) for joints in path[2::2]]
            if spares[-1] >= 0:
                found.append((min(spares), path))
                if min(spares) >= least_m:
                    break
        if not found:
            raise SkillFailure("There is no room to back away")
        return max(found, key=lambda each: each[0])[1]

    def back_to(self, end: Array, hold: Hold | None, near: int | None) -> Array:
        """A path that rises clear, and then goes straight to a posture in free space."""
        planner, here = self._planner, self._physics.target[self._planner.joints]
        for hovers in (1, 1.6, 2.4):
            waypoints = [here, *self.rise(here, hovers * self.hover_m(), 0), end]
            if planner.is_clear(curve(waypoints, 28), self._physics.base_from_props, near, hold):
                return curve(waypoints, 120)
        return self._round([here, *self.rise(here, self.hover_m(), 0)], [end], hold, near)

    def _round(self, leave: list[Array], arrive: list[Array], hold: Hold | None, near: int | None) -> Array:
        """From the last of some waypoints to the first of others, by any way that there is."""
        planner, props, fingers = self._planner, self._physics.base_from_props, arrive[-1][-1]

        def free(arm: Array) -> bool:
            return planner.spare_m(np.append(arm, fingers), props, near, hold) >= TRANSIT_ROOM_M

        for _ in range(DETOURS):
            if (found := detour(leave[-1][:-1], arrive[0][:-1], planner.limits[:-1], free, self._rng)) is None:
                break
            for stride in STRIDES:
                waypoints = [*leave, *(np.append(arm, fingers) for arm in found[stride:-1:stride]), *arrive]
                if planner.is_clear(curve(waypoints, 28 + 2 * len(found)), props, near, hold):
                    return curve(waypoints, 120 + 4 * len(found))
        raise NoPath("No path there has room")

    def astray(self, opened: Array, prop: int) -> Array:
        """A little off and turned, as far as there is room. The hand puts it right as the fingers close."""
        planner, props = self._planner, self._physics.base_from_props
        tool = planner.kinematics.tool(opened[:-1])
        by = tool[:3, 0] * (1, 1, 0) * self._rng.uniform(-1, 1) * LAST_ERROR_PER_REACH * planner.reach_m
        turn = np.clip(wrapped(planner.square_heading(tool[:3, 3]) - heading_of(tool)), -LAST_TURN_RAD, LAST_TURN_RAD)
        for shift, twist in ((1, 1), (1, 0.6), (0.5, 1), (0.5, 0.5), (0.5, 0)):
            joints = np.append(planner.moved(opened[:-1], shift * by, twist * turn), opened[-1])
            back = np.linspace(joints, opened, 5)
            if self._keeps_off(back, prop) and all(planner.spare_m(each, props, prop) >= 0 for each in back):
                return joints
        return opened

    def _keeps_off(self, path: Array, prop: int) -> bool:
        """Whether a path leaves a safe gap to the prop, or nearly as much as its end does."""
        gaps = [self._planner.clearance.gap_m(joints, self._physics.base_from_props, prop) for joints in path]
        return min(gaps) >= min(SAFE_GAP_M, 0.9 * gaps[-1])

    def rise(self, joints: Array, height_m: float, aim_error: float, slant: float = 0.5) -> list[Array]:
        """Two waypoints above these joints. The first slants towards the line of the fingers, to slide clear."""
        planner = self._planner
        back = -planner.kinematics.tool(joints[:-1])[:3, 2]
        error = np.append(self._rng.uniform(-1, 1, 2), 0) * AIM_ERROR_PER_REACH * planner.reach_m * aim_error
        low = planner.moved(joints[:-1], (UP + slant * (back - UP) * (back[2] > 0.7)) * height_m * 0.6)
        high = planner.moved(low, UP * height_m * 0.5 + error)
        return [np.append(arm, joints[-1]) for arm in (low, high)]

    def _lookout(self, joints: Array, fingers: float, daring: float) -> Array:
        """The fingers open as the hand drifts any way. Else a policy reads the prop's place from the first move."""
        planner = self._planner
        most_m = min(DRIFT_PER_REACH * planner.reach_m, MOST_DRIFT_M) * daring
        drift, at = self._rng.uniform((-1, -1, 0), (1, 1, 0.5)) * most_m, planner.kinematics.tool(joints[:-1])[:2, 3]
        # Nothing is known of the space beside the usable surface and the way to it.
        known = Delaunay([at, *planner.scene.rig.surface.outline])
        for way in (1, -1):
            if known.find_simplex(at + way * drift[:2]) >= 0:
                return np.append(planner.moved(joints[:-1], drift * (way, way, 1)), fingers)
        return np.append(joints[:-1], fingers)

    def _sighting(self, joints: Array, hover_m: float, daring: float) -> Array:
        """Higher still and well off, where a wrist camera sees the whole prop and a correction can touch nothing."""
        error = self._rng.uniform(-1, 1, 2) * SIGHTING_ERROR_PER_REACH * self._planner.reach_m * daring
        return np.append(self._planner.moved(joints[:-1], np.append(error, SIGHTING_HOVERS * hover_m)), joints[-1])

    def hover_m(self) -> float:
        return HOVER_PER_REACH * self._planner.reach_m * self._rng.uniform(0.85, 1.25)
