"""What the physics did in a rollout, measured where no recipe can reach. The rollout gate holds the bounds."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from datafarm.geometry.poses import inverse
from datafarm.records import Record
from datafarm.simulation.physics import SAMPLE_RATE_HZ, Physics
from datafarm.simulation.scene import Part

SETTLING_S = 0.6


class Audit(Record):
    limit_excess_rad: float
    """How far an action lay outside its joint's range."""
    joint_speed_rad_s: float
    load_ratio: float
    """The greatest effort that a joint kept up for 0.2 s, over its limit. The arm's own weight is left out."""
    penetration_m: float
    collisions: int
    """Instants at which anything touched, other than the hand on a prop, or a prop on a prop or the surface."""
    loose_speed_m_s: float
    """The fastest that a prop fell or flew while the hand was off it."""
    slip_m: float
    """The furthest that a prop moved in the hand while both fingers carried it."""
    drift_m: float
    """How far any point of a prop moved after the last frame: in the hand, if that carries it."""
    warnings: int


def audit(physics: Physics) -> Audit:
    """Runs the physics on for a moment to see it settle, so take the rollout first."""
    scene, actions = physics.scene, np.array(physics.actions)
    last = physics.frames[len(actions) - 1]
    physics.hold(SETTLING_S)
    before, now = last.poses, physics.now.poses
    aloft = ~(last.touching[Part.PROP :, Part.SURFACE :].any(axis=1) @ scene.kin)
    expected = before[scene.first_prop :].copy()
    hands = scene.robot.all_tool_poses(now) @ inverse(scene.robot.all_tool_poses(before))
    for hand, carried in zip(hands, (last.gripped_by @ scene.kin) & aloft, strict=True):
        expected[carried] = hand @ before[scene.first_prop :][carried]
    moved = physics.base_from_props - expected
    radii = np.array([np.linalg.norm(prop.shape.size_m) / 2 for prop in scene.props])
    drift = np.linalg.norm(moved[:, :3, 3], axis=1) + radii * np.linalg.norm(moved[:, :3, :3], 2, axis=(1, 2))
    for prop, nodes in last.nodes.items():
        drift[prop] = np.linalg.norm(physics.now.nodes[prop] - nodes, axis=-1).max()

    samples = physics.samples
    touching, qvel = np.array([each.touching for each in samples]), np.array([each.qvel for each in samples])
    forbidden = np.ones(touching.shape[1:], bool)
    forbidden[Part.PROP :, [Part.FINGER_A, Part.FINGER_B, Part.HAND, Part.SURFACE]] = False
    forbidden[Part.PROP :, Part.PROP :] = False
    speeds = np.array([each.speeds for each in samples])
    in_hand = touching[:, Part.PROP :, : Part.ARM].any(axis=-1) @ scene.kin
    loads = physics.servos.loads(np.array([s.controls for s in samples]), np.array([s.qpos for s in samples]), qvel)
    low, high = scene.limits.T
    return Audit(
        limit_excess_rad=np.maximum(low - actions, actions - high).max(initial=0),
        joint_speed_rad_s=np.abs(qvel[:, physics.arm_dofs]).max(),
        load_ratio=np.abs(uniform_filter1d(loads, SAMPLE_RATE_HZ // 5, axis=0)).max(),
        penetration_m=max(each.depth_m for each in samples),
        collisions=(touching & forbidden & forbidden.T).any(axis=(1, 2)).sum(),
        loose_speed_m_s=speeds[~in_hand].max(initial=0),
        slip_m=_slip_m(physics),
        drift_m=drift.max(initial=0),
        warnings=physics.warnings,
    )


def _slip_m(physics: Physics) -> float:
    scene, worst = physics.scene, 0.0
    for arm, prop in np.argwhere(np.any([sample.gripped_by for sample in physics.samples], axis=0)):
        first, hand = None, scene.robot.link(scene.robot.description.tool.link, arm)
        for sample in () if prop in scene.cloths else physics.samples:
            if not sample.touching[Part.PROP + prop, : Part.ARM].any():
                first = None
            elif (
                sample.gripped_by[arm, prop] and not sample.touching[Part.PROP :, Part.SURFACE :][scene.kin[prop]].any()
            ):
                in_hand = (sample.positions[scene.first_prop + prop] - sample.positions[hand]) @ sample.rotations[hand]
                first = in_hand if first is None else first
                worst = max(worst, float(np.linalg.norm(in_hand - first)))
    return worst
