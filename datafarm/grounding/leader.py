"""A leader arm in view looks and moves like the robot. It moves first."""

from concurrent.futures import Executor

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from datafarm.geometry.raster import rasterize
from datafarm.grounding.arm import Arm
from datafarm.grounding.fixed_camera import FixedFit
from datafarm.grounding.fixed_search import search_fixed
from datafarm.grounding.flow import Flow, FlowMatch
from datafarm.grounding.solver import Values
from datafarm.grounding.view import FOCAL, LAG, POSITION, View
from datafarm.robots.surface import robot_mesh

MARGIN = 0.02
"""Around the arm that was found, as a share of the picture's width."""
OTHER_MOTION, EXPLAINED = 0.2, 0.08
"""The share of the flow that must lie elsewhere for a second arm to be sought, and of that, what it must explain."""
AGREEMENT, LATER_S = 0.4, 0.015


def follower(arm: Arm, fit: FixedFit, flow: Flow, values: Values, pool: Executor) -> Values:
    """These values, unless the picture holds a second arm that makes the same moves later."""
    view, rest = fit.view, _elsewhere(arm, fit.view, flow, values)
    if np.abs(rest.vectors[..., :2]).sum() < OTHER_MOTION * np.abs(flow.vectors[..., :2]).sum():
        return values
    starts = search_fixed(arm, view, rest, view.known_focal or float(np.exp(values[view.block][FOCAL])))
    match = FlowMatch(arm, arm.uncorrected, view.footage, rest, cells=56, points=1500)
    first = starts[0]
    if match(Rotation.from_rotvec(first[:3]).as_matrix(), first[POSITION], np.exp(first[FOCAL])) < EXPLAINED:
        return values
    other = fit.best(arm, starts, pool)
    later_s = other[view.block][LAG] - values[view.block][LAG]
    return other if later_s > LATER_S and fit.score(arm, other) > AGREEMENT else values


def _elsewhere(arm: Arm, view: View, flow: Flow, values: Values) -> Flow:
    height, width = flow.vectors.shape[1:3]
    camera, mesh, vectors = view.camera(values).resized(width, height), robot_mesh(arm.robot), flow.vectors.copy()
    margin = np.ones((2 * round(MARGIN * width) + 1,) * 2, np.uint8)
    for field, pair in zip(vectors, flow.pairs, strict=True):
        one, other = (rasterize(mesh, poses, camera).mask for poses in view.camera_from_links(arm, values, pair))
        field[cv2.dilate((one | other).view(np.uint8), margin) > 0, :2] = 0
    return Flow(flow.pairs, vectors)
