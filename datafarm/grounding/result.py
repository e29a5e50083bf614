"""The rig that a fit comes to, with how well each part of it is known."""

import numpy as np

from datafarm.grounding.arm import ARM
from datafarm.grounding.hints import Hints
from datafarm.grounding.holds import Hold
from datafarm.grounding.motion import measure_motion
from datafarm.grounding.naming import FRICTION, arm_guesses, list_guesses
from datafarm.grounding.precision import Precision
from datafarm.grounding.scene import Scene
from datafarm.grounding.solids import SURFACE, YAW, Solid
from datafarm.recording.episode import Recording
from datafarm.records import FITTED, MEASURED, Label, assumed
from datafarm.rig import Base, Guess, Rig, Surface, Thing

UNSEEN_SURFACE_M = 0.1
"""With no thing to stand on it, the surface lies at most this far below where the hand was lowest."""


def rig_of(recording: Recording, scene: Scene, precision: Precision, holds: list[Hold], hints: Hints) -> Rig:
    arm, values = scene.cameras.arm, scene.cameras.values
    motion, action_map = measure_motion(arm, values, recording, holds)
    views = {view.key: view for view in scene.cameras.views}
    mapped = {
        "columns": MEASURED,
        "scale": precision.label(lambda values: arm.joint_map(values).scale),
        "offset": precision.label(lambda values: arm.joint_map(values).offset),
    }
    solids = dict(zip((thing.name for thing in scene.things), scene.solids, strict=False))
    rig = Rig(
        robot=arm.robot.reference,
        robot_type=recording.robot_type,
        right_base=_right_base(scene, precision),
        gripper_per_radian=arm.robot.per_radian[-1],
        units=arm.units,
        fps=recording.fps,
        task=recording.task,
        features=recording.features,
        left_out=recording.left_out,
        state_map=arm.joint_map(values).but(labels=mapped),
        action_map=action_map.but(labels=mapped),
        cameras={
            key: views[key]
            .camera(values)
            .resized(*views[key].footage.full_size)
            .but(labels={"mount": FITTED, "size": MEASURED} | precision.camera_labels(views[key]))
            for key in recording.clips
        },
        surface=Surface(
            height_m=values[SURFACE][0],
            outline=scene.outline,
            friction=np.mean(FRICTION),
            labels={
                "height_m": _height_label(scene, precision, hints),
                "outline": MEASURED if hints.surface_outline else FITTED,
                "friction": assumed(*FRICTION),
            },
        ),
        things=[_labelled(thing, solids.get(thing.name), precision, hints) for thing in scene.things],
        motion=motion,
        labels={"fps": MEASURED, "units": MEASURED if hints.units else FITTED},
    )
    units, *rest = list_guesses(rig)
    if scene.refusal:
        rest = [
            *arm_guesses(rig),
            Guess(key="things", finding=f"Only the cameras are known, and no task can be farmed. {scene.refusal}"),
        ]
    return rig.but(guesses=(units, Guess(key="more_episodes", finding=precision.finding()), *rest))


def _right_base(scene: Scene, precision: Precision) -> Base | None:
    arm = scene.cameras.arm
    if (base := arm.right_base(scene.cameras.values)) is None:
        return None
    position = precision.label(lambda values: arm.bases(values)[1, :3, 3])
    yaw = precision.label(lambda values: values[ARM][-1])
    return base.but(labels={"position": MEASURED if arm.base_given else position, "yaw": yaw})


def _height_label(scene: Scene, precision: Precision, hints: Hints) -> Label:
    height_m = scene.cameras.values[SURFACE][0]
    if hints.surface_height_m is not None:
        return MEASURED
    if scene.refusal:
        return Label(source="unknown", range=(height_m - UNSEEN_SURFACE_M, height_m))
    return precision.label(lambda values: values[SURFACE]) if SURFACE in precision.spread.slots else FITTED


def _labelled(thing: Thing, solid: Solid | None, precision: Precision, hints: Hints) -> Thing:
    if solid and solid.block not in precision.spread.slots:  # it was fitted by itself, roughly
        return thing
    if solid is None:  # described: by the request, or else by the search for a lid
        found = dict.fromkeys(["shape", "position", "yaw"], FITTED)
        return thing if hints.things else thing.but(labels=thing.labels | found, patterned=True)
    labels = {
        "shape": thing.labels["shape"] if solid.known_size else precision.label(solid.size),
        "position": precision.label(lambda values: solid.pose(values)[:3, 3]),
        "yaw": precision.label(lambda values: values[solid.block][YAW]),
    }
    return thing.but(labels=thing.labels | labels)
