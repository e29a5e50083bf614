"""Cloth as a MuJoCo flex, and the tie by which closed fingers hold it.

Friction alone does not pick up a cloth that lies flat: a grid this coarse cannot bunch up between the fingers.
"""

from typing import TYPE_CHECKING

import mujoco
import numpy as np

from datafarm.geometry import cloth
from datafarm.geometry.poses import transform
from datafarm.records import Array
from datafarm.rig import Thing
from datafarm.robots.robot import Robot
from datafarm.simulation.props import GRAVITY_M_S2, Layer

if TYPE_CHECKING:
    from datafarm.simulation.scene import Scene

DRAPE = 1 / 13
"""The length over which it bends under its own weight, as a share of its longer side."""
STRETCH = 0.01
"""By which it stretches as it hangs."""
POISSON, DAMPING_S = 0.2, 0.02
CLOSED_M, OPENED_M = 0.008, 0.012
"""Gaps between the fingertips: within the first a tie can be made, and past the second it is undone."""
TIE_NOTE = (
    "The cloth is not held by friction. A constraint ties it to the hand, only while both fingers are closed on it."
)


def add_cloth(spec: mujoco.MjSpec, robot: Robot, prop: Thing, number: int) -> None:
    """Its nodes are the next bodies, and their ties the next equalities, arm by arm."""
    points = transform(prop.base_from_thing, cloth.flat(prop.shape).reshape(-1, 3))
    faces = cloth.triangles(cloth.NODES)
    names = [f"cloth {number} node {node}" for node in range(len(points))]
    for name, point, mass_kg in zip(names, points, prop.mass_kg * np.bincount(faces.ravel()) / faces.size, strict=True):
        body = spec.worldbody.add_body(name=name, pos=point, mass=mass_kg, inertia=[1e-9] * 3, explicitinertial=True)
        body.ipos = np.zeros(3)
        for axis in np.eye(3):
            body.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis, damping=0, armature=0)
    length, width, thickness = prop.shape.size_m
    weight, longest = GRAVITY_M_S2 * prop.mass_kg / length / width, max(length, width)
    stretching, bending = weight * longest / STRETCH, weight * (DRAPE * longest) ** 3
    shell_m = np.sqrt(12 * (1 - POISSON**2) * bending / stretching)
    flex = spec.add_flex(name=f"cloth {number}", dim=2, vertbody=names, vert=np.zeros(points.size), elem=faces.ravel())
    flex.radius, flex.thickness, flex.young, flex.poisson = thickness / 2, shell_m, stretching / shell_m, POISSON
    flex.elastic2d, flex.damping = 3, DAMPING_S  # both bending and stretching
    flex.contype, flex.conaffinity, flex.priority, flex.condim = Layer.PROP, ~Layer(0), 4, 3
    flex.friction, flex.solref = np.array([prop.friction, 0, 0]), np.array([0.01, 1])
    for arm in range(len(robot.arms)):
        hand = robot.links[robot.link(robot.description.tool.link, arm)]
        for name in names:
            tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_CONNECT, name1=name, name2=hand, active=False)
            tie.objtype, tie.solref = mujoco.mjtObj.mjOBJ_BODY, np.array([0.01, 1])


class Ties:
    """Holds the node nearest the fingertips where it is in the hand. The state alone decides, so a replay agrees."""

    def __init__(self, scene: "Scene", data: mujoco.MjData) -> None:
        self._scene, self._data = scene, data
        self._tied: dict[int, tuple[int, int, Array]] = {}
        """By arm: the prop, the equality, and the node's place in the hand."""
        self._met, self._between = np.zeros((2, len(scene.robot.arms), len(scene.props)), bool)
        """A finger touched it while they were apart, and then both did. At a hem, the other starts beside it.

        Each holds while one still touches, since a swinging jaw rises a little as it shuts.
        """

    @property
    def held(self) -> list[tuple[int, int]]:
        """Arms, and their props."""
        return [(arm, prop) for arm, (prop, _, _) in self._tied.items()]

    def update(self, link_poses: Array, touched: Array) -> None:
        """`touched` is (arms, fingers, props)."""
        robot = self._scene.robot
        for arm in range(len(robot.arms)):
            tips = robot.fingertips(link_poses, arm)
            gap_m = np.linalg.norm(tips[0] - tips[1])
            self._met[arm] = touched[arm].any(axis=0) & (self._met[arm] | (gap_m > OPENED_M))
            self._between[arm] = self._met[arm] & (self._between[arm] | touched[arm].all(axis=0))
            if arm in self._tied and gap_m > OPENED_M:
                self._data.eq_active[self._tied.pop(arm)[1]] = False
            for prop in self._scene.cloths:
                if arm not in self._tied and gap_m < CLOSED_M and self._between[arm, prop]:
                    self._tie(arm, prop, tips.mean(axis=0), link_poses[robot.link(robot.description.tool.link, arm)])
        self.apply()

    def apply(self) -> None:
        """Anchors are kept in the model, which other runs of the scene share."""
        for _, equality, anchor in self._tied.values():
            self._scene.model.eq_data[equality, :6] = 0, 0, 0, *anchor

    def _tie(self, arm: int, prop: int, pinch: Array, base_from_hand: Array) -> None:
        model, bodies = self._scene.model, self._scene.cloths[prop]
        body = bodies[np.linalg.norm(self._data.xpos[bodies] - pinch, axis=1).argmin()]
        ties = np.flatnonzero((model.eq_obj1id == body) & (model.eq_type == int(mujoco.mjtEq.mjEQ_CONNECT)))
        self._tied[arm] = prop, ties[arm], (self._data.xpos[body] - base_from_hand[:3, 3]) @ base_from_hand[:3, :3]
        self._data.eq_active[ties[arm]] = True
