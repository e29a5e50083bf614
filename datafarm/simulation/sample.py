"""One instant of a simulation, for the audit and the judge."""

from collections.abc import Sequence
from functools import cached_property

import mujoco
import numpy as np

from datafarm.geometry.cloth import NODES
from datafarm.geometry.poses import pose
from datafarm.records import Array
from datafarm.simulation.props import GRAVITY_M_S2
from datafarm.simulation.scene import Part, Scene

FINGER_B, PROP = int(Part.FINGER_B), int(Part.PROP)  # NumPy is slow to compare with an enum


class Sample:
    def __init__(self, scene: Scene, data: mujoco.MjData) -> None:
        count = len(scene.props)
        bodies, props = slice(scene.first_prop + count), slice(scene.first_prop, scene.first_prop + count)
        self.positions: Array = data.xpos[bodies].copy()
        """Of the links and the props. A cloth's is the mean of its nodes', and it keeps its first rotation."""
        self.rotations: Array = data.xmat[bodies].reshape(-1, 3, 3).copy()
        self.qpos: Array = data.qpos.copy()
        self.qvel: Array = data.qvel.copy()
        # The motion is about the centre of mass of each whole thing.
        spin, shift = data.cvel[props, :3].copy(), data.cvel[props, 3:].copy()
        self._motion = spin, shift, data.xpos[props] - data.subtree_com[scene.model.body_rootid[props]]
        self.nodes: dict[int, Array] = {}
        """By a cloth's number, (*NODES, 3)."""
        for prop, nodes in scene.cloths.items():
            self.nodes[prop] = data.xpos[nodes].reshape(*NODES, 3)
            self.positions[scene.first_prop + prop] = data.xpos[nodes].mean(axis=0)
            shift[prop] = data.cvel[nodes, 3:].mean(axis=0)
        self.controls: Array = data.ctrl.copy()
        self.depth_m = -float(data.contact.dist.min(initial=0))
        geoms = data.contact.geom.copy()
        parts = scene.geom_part[geoms]
        if scene.cloths:
            parts = np.where(geoms < 0, Part.PROP + np.array(list(scene.cloths))[data.contact.flex], parts)
        self._scene, self._geoms, self._parts = scene, geoms, parts
        self.touching: Array = np.zeros((Part.PROP + count,) * 2, bool)
        """By `Part`, both ways."""
        first, second = parts.T
        self.touching[first, second] = self.touching[second, first] = True
        for prop in scene.cloths:
            self.touching[Part.PROP + prop, Part.PROP + prop] = False
        self.loads_kg = {display: _load_kg(scene, data, parts, pan) for display, pan in scene.displays.items()}
        self.earlier: Sequence[Sample] = ()
        """For a frame, the instants since the one before."""

    @property
    def poses(self) -> Array:
        """`base_from_body`."""
        return pose(self.rotations, self.positions)

    @property
    def speeds(self) -> Array:
        """Of each prop's centre."""
        spin, shift, arms = self._motion
        return np.asarray(np.linalg.norm(shift + np.cross(spin, arms), axis=1))

    @property
    def fingers_on(self) -> Array:
        """(arms, fingers, props): what each finger touches."""
        fingers, on = np.zeros((len(self._scene.robot.arms), 2, len(self.touching)), bool), self._parts <= FINGER_B
        fingers[self._scene.geom_arm[self._geoms[on]], self._parts[on], self._parts[:, ::-1][on]] = True
        return fingers[..., PROP:]

    @cached_property
    def gripped_by(self) -> Array:
        """(arms, props): which props both fingers of an arm touch."""
        return np.asarray(self.fingers_on.all(axis=1))

    @property
    def gripped(self) -> Array:
        """Which props any hand grips."""
        return np.asarray(self.gripped_by.any(axis=0))

    def reading_g(self, display: int) -> float:
        return 1000 * float(np.mean([each.loads_kg[display] for each in (*self.earlier, self)]))


def _load_kg(scene: Scene, data: mujoco.MjData, parts: Array, pan: int) -> float:
    """What presses down on a prop."""
    total, force = 0.0, np.zeros(6)
    for contact, side in np.argwhere(parts == Part.PROP + pan):
        mujoco.mj_contactForce(scene.model, data, contact, force)
        # The force is that on the contact's second geom, along the rows of its frame.
        total += (-1 if side else 1) * (force[:3] @ data.contact.frame[contact].reshape(3, 3))[2]
    return total / GRAVITY_M_S2
