"""What became of each thing in the course of the recording."""

import numpy as np

from datafarm.geometry.poses import inverse, transform
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.footage import evenly
from datafarm.grounding.holds import Hold
from datafarm.grounding.roles import Roles
from datafarm.grounding.sightings import Sightings
from datafarm.records import Array
from datafarm.robots.surface import gripper_mesh

TOUCH_M = 0.008


def follow_things(cameras: Cameras, roles: Roles, holds: list[Hold]) -> Sightings:
    """A thing stands still until the gripper, or what it holds, comes near. The object then rides with the tool."""
    arm, values, solids = cameras.arm, cameras.values, roles.solids
    rows = np.arange(len(arm.state))
    links = arm.link_poses(values, rows)
    tools, mesh = arm.robot.tool_poses(links), gripper_mesh(arm.robot)
    sample = evenly(np.arange(len(mesh.vertices)), 200)
    hand = np.stack([transform(each[mesh.body[sample]], mesh.vertices[sample]) for each in links])
    poses = np.tile([solid.pose(values) for solid in solids], (len(rows), 1, 1, 1))
    for hold in holds:
        held = poses[hold.first, 0].copy()
        held[:2, 3] = tools[hold.first, :2, 3]
        poses[hold.first : hold.last + 1, 0] = tools[hold.first : hold.last + 1] @ inverse(tools[hold.first]) @ held
        poses[hold.last + 1 :, 0] = poses[hold.last, 0]

    def first_touch(index: int, points: Array, reach_m: float) -> int:
        local = transform(inverse(poses[0, index]), points)
        outside = np.linalg.norm(np.maximum(np.abs(local) - solids[index].size(values) / 2, 0), axis=-1).min(axis=1)
        return int(np.argmax(np.append(outside < reach_m, True)))

    exact = np.ones((len(rows), len(solids)), bool)
    exact[min(first_touch(0, hand, TOUCH_M), holds[0].first) :, 0] = False
    carried_reach_m = TOUCH_M + float(np.linalg.norm(roles.object.size(values))) / 2
    for index, solid in enumerate(solids[1:], 1):
        if solid.block in roles.moved:
            by_object = first_touch(index, np.where(exact[:, :1, None], 1e3, poses[:, :1, :3, 3]), carried_reach_m)
            touched = min(first_touch(index, hand, TOUCH_M), by_object, holds[-1].last)
            exact[touched:, index] = False
            if solid is roles.goal:
                along = np.clip((rows - touched) / max(holds[-1].last - touched, 1), 0, 1)[:, None]
                poses[:, index, :2, 3] += along * (poses[-1, 0, :2, 3] - poses[0, index, :2, 3])
    return Sightings(poses, exact)
