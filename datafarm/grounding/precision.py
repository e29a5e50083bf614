"""How closely the recording settles the rig, and what motion would settle the rest."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse, transform
from datafarm.grounding.arm import GAINS
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.solids import SURFACE
from datafarm.grounding.solver import Values
from datafarm.grounding.view import View
from datafarm.records import Label

DRAWS, POSES, POSE_SPREAD_RAD = 60, 300, 0.35
CLOSE_PER_REACH = 0.008
"""A fingertip that is known more closely than this share of the reach needs no advice."""
LITTLE_TURN_RAD, ASKED_TURN_DEG = np.radians(30), 60
LITTLE_DEPTH = 0.2
"""The hand's travel along a camera's axis, as a share of its distance."""


class Precision:
    """All is measured over rigs drawn from the fit's covariance."""

    def __init__(self, cameras: Cameras) -> None:
        assert cameras.spread
        self.cameras, self.spread = cameras, cameras.spread
        self._draws = self.spread.draws(cameras.values, DRAWS)

    def label(self, quantity: Callable[[Values], object]) -> Label:
        deviation = np.std(np.array([quantity(values) for values in self._draws], float), axis=0)
        return Label(source="fitted", deviation=tuple(float(f"{each:.2g}") for each in np.ravel(deviation)))

    def camera_labels(self, view: View) -> dict[str, Label]:
        def full(values: Values) -> Camera:
            return view.camera(values).resized(*view.footage.full_size)

        def label(name: str) -> Label:
            return self.label(lambda values: getattr(full(values), name))

        back = Rotation.from_rotvec(full(self.cameras.values).rotation).inv()
        turn = self.label(lambda values: (back * Rotation.from_rotvec(full(values).rotation)).as_rotvec())
        names = ("position", "focal_px", "centre_px", "distortion", "lag_s")
        return {name: label(name) for name in names} | {"rotation": turn}

    @cached_property
    def table(self) -> pd.DataFrame:
        """For each fixed camera, the median error to expect of the fingertip, in poses around the recorded ones."""
        arm, values, rng = self.cameras.arm, self.cameras.values, np.random.default_rng(0)
        joints = arm.joints(values, rng.choice(arm.spread(np.arange(len(arm.state)), POSES), POSES))
        turning, numbers = ~arm.robot.grips, range(len(arm.robot.arms))
        joints[:, turning] += rng.normal(0, POSE_SPREAD_RAD, joints[:, turning].shape)
        state = arm.joint_map(values).to_values(np.clip(joints, *arm.robot.limits.T))
        links = (
            arm.robot.link_poses(arm.joint_map(each).to_joints(state), arm.bases(each))
            for each in (values, *self._draws)
        )
        tips = [np.vstack([arm.robot.fingertips(poses, number)[:, 0] for number in numbers]) for poses in links]
        rows = []
        for view in (view for view in self.cameras.views if view.fixed):
            eyes = [inverse(view.camera(each).mount_from_camera) for each in (values, *self._draws)]
            usual, *drawn = map(transform, eyes, tips)
            shown = view.camera(values).sees(usual) & (tips[0][:, 2] > values[SURFACE][0])
            errors = (np.array(drawn) - usual)[:, shown]
            across = np.cross(errors, usual[shown] / np.linalg.norm(usual[shown], axis=1, keepdims=True))
            whole_m, across_m = (np.median(np.linalg.norm(each, axis=-1)) for each in (errors, across))
            rows.append({"camera": view.key, "fingertip_m": whole_m, "across_m": across_m})
        reach_m, table = arm.robot.description.reach_m, pd.DataFrame(rows)
        return table.assign(
            fingertip_per_reach=table.fingertip_m / reach_m,
            across_per_reach=table.across_m / reach_m,
            largest_gain=np.abs(values[GAINS]).max(),
        )

    def finding(self) -> str:
        worst = max(self.table.to_dict("records"), key=lambda row: row["fingertip_m"])
        said = f"The fingertip's place is known to about {1000 * worst['fingertip_m']:.0f} mm in {worst['camera']}."
        if worst["fingertip_per_reach"] < CLOSE_PER_REACH:
            return said
        return f"{said} To settle it further, add an episode in which {' and '.join(self._wanted(worst['camera']))}."

    def _wanted(self, key: str) -> list[str]:
        arm, values = self.cameras.arm, self.cameras.values
        view = next(view for view in self.cameras.views if view.key == key)
        takes = [each.arm for each in (self.cameras, *self.cameras.others)]
        joints = np.vstack([take.joints(values, np.arange(len(take.state))) for take in takes])
        tools = arm.robot.all_tool_poses(arm.robot.link_poses(joints))[..., :3, 3].reshape(-1, 3)
        depths = transform(inverse(view.camera(values).mount_from_camera), tools)[:, 2]
        names, turns = arm.robot.turning_names, np.ptp(joints, axis=0)[~arm.robot.grips]
        still = ", ".join(name for name, turn in zip(names, turns, strict=True) if turn < LITTLE_TURN_RAD)
        wanted = [f"{'each of ' * (',' in still)}{still} turns by {ASKED_TURN_DEG} degrees"] * bool(still)
        if np.ptp(depths) < LITTLE_DEPTH * np.median(depths):
            wanted.append("the hand moves towards that camera and away from it")
        return wanted or ["the whole arm is in view, and the hand visits the picture's corners"]
