"""What became of each thing in the course of the recording."""

from collections.abc import Collection, Sequence

import numpy as np

from datafarm.assembly import parents
from datafarm.geometry.poses import inverse, transform
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.footage import evenly
from datafarm.grounding.hints import Hints
from datafarm.grounding.holds import Hold
from datafarm.grounding.sightings import Sightings
from datafarm.records import Array
from datafarm.rig import Thing
from datafarm.robots.surface import gripper_mesh

TOUCH_M = 0.008
ROUGH_TOUCH_M = 0.02
"""For things that were described, and not fitted."""


def follow_things(
    cameras: Cameras, things: Sequence[Thing], moved: Collection[int], holds: list[Hold], hints: Hints
) -> Sightings:
    """A thing stands still until the gripper, or what it holds, comes near. The object then rides with the tool.

    `moved` are the things that are known to end up elsewhere.
    """
    arm, rows = cameras.arm, np.arange(len(cameras.arm.state))
    links = arm.link_poses(cameras.values, rows)
    tools, mesh = arm.robot.all_tool_poses(links), gripper_mesh(arm.robot)
    sample = evenly(np.arange(len(mesh.vertices)), 200 * len(arm.robot.arms))
    hand = np.stack([transform(each[mesh.body[sample]], mesh.vertices[sample]) for each in links])
    poses = np.tile([thing.base_from_thing for thing in things], (len(rows), 1, 1, 1))
    exact = np.ones((len(rows), len(things)), bool)

    def touches(index: int, placed: Array, points: Array, reach_m: float) -> Array:
        local = np.abs(transform(inverse(placed), points)) - np.divide(things[index].shape.size_m, 2)
        return np.flatnonzero(np.linalg.norm(np.maximum(local, 0), axis=-1).min(axis=1) < reach_m)

    def first_touch(index: int, points: Array, reach_m: float) -> int:
        return int(touches(index, poses[0, index], points, reach_m).min(initial=len(rows)))

    carried = next(
        (index for index, thing in enumerate(things) if thing.role == "object" and thing.rigid and holds), None
    )
    if carried is not None:
        exact[min(first_touch(carried, hand, TOUCH_M), holds[0].first) :, carried] = False
        for hold in holds:
            held, during = poses[hold.first, carried].copy(), slice(hold.first, hold.last + 1)
            held[:2, 3] = tools[hold.first, hold.arm, :2, 3]
            poses[during, carried] = tools[during, hold.arm] @ inverse(tools[hold.first, hold.arm]) @ held
            poses[hold.last + 1 :, carried] = poses[hold.last, carried]

    last_values = {hint.name: hint.mount.last_value for hint in hints.things if hint.mount}
    for index, (thing, parent) in enumerate(zip(things, parents(things), strict=True)):
        if thing.mount and parent is not None:
            values, exact[:, index] = np.full(len(rows), thing.mount.value), exact[:, parent]
            if (last := last_values[thing.name]) is not None:
                start = min(first_touch(index, hand, ROUGH_TOUCH_M), len(rows) - 2)
                at_end = poses[0, parent] @ thing.mount.parent_from_part(last)
                end = int(touches(index, at_end, hand, ROUGH_TOUCH_M).max(initial=-1))
                end = end if end > start else len(rows) - 1
                values = np.interp(rows, (start, end), (thing.mount.value, last))
                exact[start:end, index] = False
            poses[:, index] = poses[:, parent] @ [thing.mount.parent_from_part(value) for value in values]
        elif (index in moved or not thing.rigid) and index != carried:
            touched = first_touch(index, hand, TOUCH_M)
            if carried is not None:
                reach_m = TOUCH_M + float(np.linalg.norm(things[carried].shape.size_m)) / 2
                in_hand = np.where(exact[:, carried, None, None], 1e3, poses[:, carried, None, :3, 3])
                touched = min(touched, first_touch(index, in_hand, reach_m), holds[-1].last)
                if thing.role == "goal":
                    along = np.clip((rows - touched) / max(holds[-1].last - touched, 1), 0, 1)[:, None]
                    poses[:, index, :2, 3] += along * (poses[-1, carried, :2, 3] - poses[0, index, :2, 3])
            exact[touched:, index] = False
    exact[0] = True
    return Sightings(poses, exact)
