"""All that moves in a rollout, as rigid bodies: the links, the props, and then the pieces of those that change form."""

from dataclasses import replace

import numpy as np

from datafarm.geometry import cloth, digits
from datafarm.geometry.mesh import Mesh, join
from datafarm.records import Array
from datafarm.simulation.rollout import Rollout


class Bodies:
    def __init__(self, rollout: Rollout) -> None:
        self._props, self.links = rollout.props, rollout.link_poses.shape[1]
        poses, owners = [rollout.link_poses, rollout.prop_poses], list(range(self.links + len(rollout.props)))
        self._first_piece = {}
        self.switched: Array = np.zeros((len(rollout.state), len(owners)), bool)
        """(frames, links and props): whether it is a display that shows other digits than a frame ago."""
        for number, form in rollout.forms.items():
            shape = rollout.props[number].shape
            if rollout.props[number].display:
                pieces = digits.bar_poses(shape, form)
                self.switched[1:, self.links + number] = np.diff(pieces, axis=0).any(axis=(1, 2, 3))
            else:
                pieces = cloth.piece_poses(shape, cloth.flat(shape) + form)
            self._first_piece[number] = len(owners)
            poses.append(rollout.prop_poses[:, number, None] @ pieces)
            owners += [self.links + number] * pieces.shape[1]
        self.poses: Array = np.concatenate(poses, axis=1)
        """`base_from_body`, (frames, bodies, 4, 4)."""
        self.owners: Array = np.array(owners)
        """For each body, itself or the prop that it is a piece of."""
        barred = [body for body, prop in enumerate(rollout.props, self.links) if prop.display]
        self.seamless: Array = np.where(np.isin(owners, barred), np.arange(len(owners)), owners)
        """The same, but a display's bars stay apart, since an edge shows round each."""

    def bent(self, mesh: Mesh, step: int = 1) -> Mesh:
        """With each vertex of a cloth on its piece. A `step` makes the pieces larger."""
        body = mesh.body.copy()
        for number, first in self._first_piece.items():
            if not self._props[number].display:
                own = mesh.body == self.links + number
                body[own] = first + cloth.piece_at(self._props[number].shape, mesh.vertices[own], step)
        return replace(mesh, body=body)

    def bars(self) -> list[Mesh]:
        """Of each display."""
        firsts = self._first_piece.items()
        return [digits.bars(self._props[n].shape, first) for n, first in firsts if self._props[n].display]

    def whole(self, mesh: Mesh, step: int = 1) -> Mesh:
        """A mesh of links and props, with all the pieces."""
        return join([self.bent(mesh, step), *self.bars()])
