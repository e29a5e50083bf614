"""What a dataset takes over from the recording, so that the same robot accepts it."""

from typing import Any, Self

import numpy as np

from datafarm.recording.episode import ACTION, STATE
from datafarm.records import Record
from datafarm.rig import Rig

LEAST_SPREAD_RAD = 0.005


class Layout(Record):
    robot_type: str | None
    fps: float
    features: dict[str, dict[str, Any]]
    """State, action and cameras, as the recording's `info.json` gives them."""
    sizes: dict[str, tuple[int, int]]
    """Width and height, by camera key."""
    least_spread: dict[str, tuple[float, ...]]
    """For each value of state and action, the smallest deviation that the statistics may state."""

    @classmethod
    def of(cls, rig: Rig) -> Self:
        per_radian = rig.by_joint(1, rig.gripper_per_radian)
        maps = {STATE: rig.state_map, ACTION: rig.action_map}
        return cls(
            robot_type=rig.robot_type,
            fps=rig.fps,
            features={key: feature for key, feature in rig.features.items() if key in maps or key in rig.cameras},
            sizes={key: camera.size for key, camera in rig.cameras.items()},
            least_spread={
                key: tuple((LEAST_SPREAD_RAD * per_radian / np.abs(joints.scale))[joints.joints_by_column])
                for key, joints in maps.items()
            },
        )

    def value_name(self, key: str, column: int) -> str:
        names = self.features[key].get("names")
        return f"{key} {names[column] if isinstance(names, list) and column < len(names) else column}"
