"""Between the values in a recording and the model's joint angles."""

from typing import Self

import numpy as np

from datafarm.records import Array, Labelled


class JointMap(Labelled):
    """`joint[i] = scale[i] * value[columns[i]] + offset[i]`. A joint with no column stays at its offset."""

    columns: tuple[int | None, ...]
    scale: tuple[float, ...]
    offset: tuple[float, ...]

    @property
    def joints_by_column(self) -> list[int]:
        return [self.columns.index(column) for column in sorted(each for each in self.columns if each is not None)]

    def to_joints(self, values: Array) -> Array:
        ordered = np.zeros((*values.shape[:-1], len(self.columns)))
        ordered[..., self.joints_by_column] = values
        return np.asarray(ordered * self.scale + self.offset)

    def to_values(self, joints: Array) -> Array:
        return np.asarray(((joints - self.offset) / self.scale)[..., self.joints_by_column])

    def shifted(self, by: Array) -> Self:
        return self.but(offset=tuple(by + self.offset))
