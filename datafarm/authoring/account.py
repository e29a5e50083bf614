"""What happened in a rollout, in a few words that the host measured."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from datafarm.authoring.api import Trace
from datafarm.simulation.sample import Sample
from datafarm.simulation.scene import Scene


def whereabouts(trace: Trace, name: str, frame: int = -1) -> str:
    body = trace.find(name, frame)
    joint = f", joint {body.joint:.3f}" * (abs(body.joint) >= 0.0005)
    touching = ", ".join(trace.touching(name, frame)) or "nothing"
    place = f"({body.x:.3f}, {body.y:.3f}, {body.z:.3f}), yaw {body.yaw:.2f}, tilt {body.tilt:.2f}"
    return f"at {place}{joint}, touching {touching}"


def account(scene: Scene, frames: Sequence[Sample]) -> str:
    trace, lines = Trace(scene, frames), [f"{len(frames) / scene.rig.fps:.1f} s."]
    for index, prop in enumerate(scene.props, scene.first_prop):
        poses = np.array([frame.poses[index] for frame in frames])
        turn = np.degrees(Rotation.from_matrix(poses[0, :3, :3].T @ poses[-1, :3, :3]).magnitude())
        moved, rise = np.linalg.norm(poses[-1, :3, 3] - poses[0, :3, 3]), poses[:, 2, 3].max() - poses[0, 2, 3]
        lines.append(f"{prop.name}: starts {whereabouts(trace, prop.name, 0)}.")
        if moved > 0.001 or turn > 1 or rise > 0.001:
            gripped_s = len(trace.pinched(prop.name)) / trace.fps
            lines[-1] += (
                f" Ends {whereabouts(trace, prop.name)}. It moved {1000 * moved:.0f} mm, turned {turn:.0f} degrees, "
                f"rose at most {1000 * rise:.0f} mm, and was gripped for {gripped_s:.1f} s."
            )
    return "\n".join(lines)
