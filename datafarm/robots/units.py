"""Between the values in a recording and the model's joint angles."""

from typing import Self

import numpy as np

from datafarm.records import Array, Labelled


class JointMap(Labelled):
    """`joint[i] = scale[i] * value[columns[i]] + offset[i]`."""

    columns: tuple[int, ...]
    scale: tuple[float, ...]
    offset: tuple[float, ...]

    def to_joints(self, values: Array) -> Array:
        return np.asarray(values[..., list(self.columns)].astype(float) * self.scale + self.offset)

    def to_values(self, joints: Array) -> Array:
        return np.asarray(((joints - self.offset) / self.scale)[..., np.argsort(self.columns)])

    def shifted(self, by: Array) -> Self:
        return self.but(offset=tuple(by + self.offset))
