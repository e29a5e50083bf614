"""How near a posture comes to touching something, and what it hides."""

import copy

import mujoco
import numpy as np

from datafarm.records import Array
from datafarm.simulation.scene import Part, Scene

LOOKOUT_M = 0.025
# The least room to leave, which covers the errors of grounding where the task allows.
ROOM_TO_SURFACE_M = 0.003
ROOM_TO_OBSTACLES_M = 0.007
ROOM_TO_PROPS_M = 0.004
ROOM_TO_SELF_M = 0.004
ROOM_TO_TARGET_M = 0.001
ROOM_TO_OTHER_ARM_M = 0.015


class Clearance:
    """Of one arm, whose own `joints` the methods take. Another arm is an obstacle."""

    def __init__(self, scene: Scene, arm: int) -> None:
        self._scene, self._joints = scene, scene.robot.arms[arm].joints
        self.all_joints = np.array(scene.rig.motion.start)
        """Where any other arm is."""
        self._foreign = (scene.geom_arm >= 0) & (scene.geom_arm != arm)
        self._geom_part = np.where(self._foreign, Part.OBSTACLE, scene.geom_part)
        self._model = copy.copy(scene.rigid_model)
        self._model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_OVERRIDE
        self._model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MULTICCD
        self._model.opt.o_margin = LOOKOUT_M
        self._data = mujoco.MjData(self._model)

    def spare_m(
        self, joints: Array, base_from_props: Array, target: int | None = None, held: int | None = None
    ) -> float:
        """The room beyond the least allowed, of the robot and the prop that it holds. Negative is too near.

        The hand may come close to the prop `target` and touch the prop `held`, which may itself rest on another.
        """
        count = Part.PROP + len(base_from_props)
        needed = np.full((count, count), -np.inf)
        needed[: Part.SURFACE, Part.PROP :] = ROOM_TO_PROPS_M
        needed[: Part.SURFACE, Part.OBSTACLE] = ROOM_TO_OBSTACLES_M
        needed[: Part.SURFACE, Part.SURFACE] = ROOM_TO_SURFACE_M
        if target is not None:
            needed[: Part.ARM, self._parts(target)] = ROOM_TO_TARGET_M
        if held is not None:
            parts = self._parts(held)
            needed[: Part.ARM, parts] = -np.inf
            needed[Part.SURFACE :, parts] = needed[parts, Part.SURFACE :] = 0
            needed[np.ix_(parts, parts)] = -np.inf
            needed[Part.OBSTACLE, parts] = ROOM_TO_SURFACE_M
        first, second, distance = self._near(joints, base_from_props)
        # Links pass close to each other by design, so they count only when they all but touch.
        overlap = distance[(second < Part.SURFACE) & (distance < ROOM_TO_SELF_M)] - ROOM_TO_SELF_M
        return float(np.concatenate([distance - needed[first, second], overlap]).min(initial=LOOKOUT_M))

    def gap_m(self, joints: Array, base_from_props: Array, prop: int) -> float:
        """Between the robot and this prop."""
        first, second, distance = self._near(joints, base_from_props)
        return float(distance[(first < Part.SURFACE) & np.isin(second, self._parts(prop))].min(initial=LOOKOUT_M))

    def fouls(self, joints: Array, base_from_props: Array, prop: int) -> bool:
        """Whether the robot all but touches any prop or part other than this one."""
        first, second, distance = self._near(joints, base_from_props)
        others = (first < Part.SURFACE) & (second >= Part.PROP) & (second != Part.PROP + prop)
        return bool((distance[others] < ROOM_TO_TARGET_M).any())

    def height_m(self, joints: Array, base_from_props: Array) -> float:
        """Of the hand above the surface."""
        first, second, distance = self._near(joints, base_from_props)
        return float(distance[(first < Part.ARM) & (second == Part.SURFACE)].min(initial=LOOKOUT_M))

    def between_arms_m(self, all_joints: Array, base_from_props: Array, holders: Array) -> float:
        """The gap between the two, with what they hold. `holders` has an arm's number, or -1, for each prop."""
        self._data.qpos[:] = self._scene.qpos(all_joints, base_from_props)
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_collision(self._model, self._data)
        geoms = self._data.contact.geom
        sides = np.maximum(np.append(np.full(Part.PROP, -1), holders)[self._scene.geom_part], self._scene.geom_arm)
        return float(
            self._data.contact.dist[(np.sort(sides[geoms], axis=1) == (0, 1)).all(axis=1)].min(initial=LOOKOUT_M)
        )

    def hidden(self, joints: Array, base_from_props: Array, prop: int, eye: Array) -> bool:
        """Whether something else stands between the eye and the prop's centre."""
        self._arrange(joints, base_from_props)
        centre = base_from_props[prop, :3, 3]
        kin = self._scene.first_prop + np.flatnonzero(self._scene.kin[prop])
        self._model.geom_group[:] = np.isin(self._model.geom_bodyid, kin)
        groups = np.eye(6, dtype=np.uint8)[0]
        return bool(0 <= mujoco.mj_ray(self._model, self._data, centre, eye - centre, groups, True, -1, None) < 1)

    def _parts(self, prop: int) -> Array:
        return np.asarray(Part.PROP + np.flatnonzero(self._scene.kin[prop]))

    def _near(self, joints: Array, base_from_props: Array) -> tuple[Array, Array, Array]:
        """Pairs of parts, the lower first, and their distances."""
        self._arrange(joints, base_from_props)
        mujoco.mj_collision(self._model, self._data)
        geoms = self._data.contact.geom
        first, second = np.sort(self._geom_part[geoms], axis=1).T
        wider = self._foreign[geoms].any(axis=1) * (ROOM_TO_OTHER_ARM_M - ROOM_TO_OBSTACLES_M)
        return first, second, self._data.contact.dist - wider

    def _arrange(self, joints: Array, base_from_props: Array) -> None:
        both = self.all_joints.copy()
        both[self._joints] = joints
        self._data.qpos[:] = self._scene.qpos(both, base_from_props)
        mujoco.mj_kinematics(self._model, self._data)
