"""The render gate, on videos with planted faults."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from datafarm.admission.render.measure import Inspection
from datafarm.admission.render.real import Recorded
from datafarm.appearance.record import ORIGINAL, Appearance, Cover
from datafarm.authoring.attempt import roll_out
from datafarm.expectations.render import SUITE
from datafarm.rendering.contract import AGREEMENTS, ERRORS, Contract
from datafarm.rendering.encoding import encode
from datafarm.rendering.renderer import open_renderer
from datafarm.robots.robot import load_robot
from tests.recipes import PICK_PLACE
from tests.rigs import GREEN, so101_rig

FRONT, WRIST = "observation.images.front", "observation.images.wrist"
RIG = so101_rig(fps=8, size=(256, 192))
CONTRACT = Contract(renderer="sim", rig_hash="", looks_hash="", reference_frames={})


class Bench:
    def __init__(self, folder):
        RIG.save(folder)
        self.folder, self.rollout = folder, roll_out(RIG, PICK_PLACE, "x", 0).rollout
        frames = list(open_renderer("sim", folder).frames(self.rollout))
        self.good = {key: [frame[key] for frame in frames] for key in RIG.cameras}
        self.middle = len(frames) // 2
        real = [folder / f"{at}.png" for at in (0, self.middle, -1)]
        for file in real:
            cv2.imwrite(str(file), self.good[FRONT][int(file.stem)][..., ::-1])
        self.inspection = Inspection(RIG, self.rollout, ORIGINAL, Recorded({FRONT: real}))
        self.watched = {key: self.watch(key, pictures) for key, pictures in self.good.items()}
        self.bounds = CONTRACT.tightened(self.inspection.table(self.watched).assign(seed=0)).bounds

    def watch(self, key, pictures, inspection=None):
        (file := self.folder / f"{key}.mp4").unlink(missing_ok=True)
        encode(({key: np.ascontiguousarray(picture)} for picture in pictures), RIG.fps, self.folder)
        return (inspection or self.inspection).watch(key, file)

    def drawn(self, frames=slice(None), **changes):
        """The front camera, with these frames of another rollout."""
        pictures = list(self.good[FRONT])
        made = open_renderer("sim", self.folder).frames(replace(self.rollout, **changes).at(frames))
        pictures[frames] = [frame[FRONT] for frame in made]
        return pictures

    def briefly(self, change, key=FRONT):
        return [change(each) if 0 <= at - self.middle < 4 else each for at, each in enumerate(self.good[key])]

    def scaled(self, by):
        return tuple(p.but(shape=p.shape.but(size_m=np.multiply(p.shape.size_m, by))) for p in self.rollout.props)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("rig"))


def marked(colour, x=0.2, y=0.75):
    def mark(picture):
        left, top, copy = int(x * picture.shape[1]), int(y * picture.shape[0]), picture.copy()
        copy[top : top + 14, left : left + 14] = colour
        return copy

    return mark


def faults(bench):
    """By the rule that each must break: the camera, and its pictures."""
    good, middle, rollout, early = bench.good[FRONT], bench.middle, bench.rollout, slice(2, 7)
    aside, turned = 0.02 * np.eye(4, k=3)[[1, 0, 2, 3]], rollout.state + np.array([0.2, 0, 0, 0, 0, 0])
    frozen = [*good[:middle], *[good[middle]] * 5, *good[middle + 5 :]]
    displaced, swollen = bench.drawn(prop_poses=rollout.prop_poses + aside), bench.drawn(props=bench.scaled(1.3))
    coloured, black = bench.briefly(marked((250, 220, 0))), bench.briefly(marked(0))
    front = {
        "readable": [],
        "size_right": [picture[::2, ::2] for picture in good],
        "frames_off": good[:-1],
        "blank_frames": [*good[:middle], 0 * good[0], *good[middle + 1 :]],
        **dict.fromkeys(["frozen_frames", "pace_error", "motion"], frozen),
        "lag_frames": [good[0], *good[:-1]],
        "arm_outline": bench.drawn(link_poses=load_robot("so101").link_poses(turned)),
        "prop_outline": displaced,
        "prop_outline_jump": good[:8] + displaced[8:],
        "prop_colour_error": bench.drawn(early, props=(rollout.props[0].but(colour=GREEN), *rollout.props[1:])),
        **dict.fromkeys(["prop_size_error", "prop_swelling"], swollen),
        "prop_jump": good[:2] + swollen[early] + good[7:],
        "flicker": bench.briefly(lambda picture: cv2.convertScaleAbs(picture, alpha=1.12)),
        "background_jump": bench.briefly(lambda picture: np.roll(picture, 3, axis=0)),
        **dict.fromkeys(["sudden_colour", "stray_colour"], coloured),
        **dict.fromkeys(["sudden_edges", "stray_edges"], black),
        "unreal_colour": list(map(marked((250, 220, 0)), good)),
        "unreal_edges": list(map(marked(0), good)),
        "likeness": [picture[::-1] for picture in good],
    }
    return {column: (FRONT, pictures) for column, pictures in front.items()} | {
        "views_differ": (WRIST, [cv2.transform(picture, np.diag([0.4, 1.2, 1])) for picture in bench.good[WRIST]])
    }


def test_truthful_videos_pass_and_each_planted_fault_breaks_its_own_rule(bench, gate):
    tables, measured = {"": bench.inspection.table(bench.watched)}, {}
    for column, (key, pictures) in faults(bench).items():
        if id(pictures) not in measured:
            measured[id(pictures)] = bench.inspection.table(bench.watched | {key: bench.watch(key, pictures)})
        tables[column] = measured[id(pictures)].query("camera == @key")
    frame = pd.concat([table.dropna(axis=1, how="all") for table in tables.values()], ignore_index=True)
    assert gate("render", frame, bench.bounds).failed_rows == tuple(range(2, len(frame)))
    rules = {rule.column: rule for rule in SUITE.tightened(bench.bounds).rules}
    unbroken = [c for c, table in tables.items() if c and rules[c].low <= table[c].item() <= rules[c].high]
    assert not unbroken


@pytest.mark.parametrize(
    "cover", [Cover(material="plain"), Cover(material="picture", colours=(GREEN, (200, 200, 220)))]
)
def test_a_thing_that_lies_on_a_cloth_all_along_is_caught(bench, cover):
    inspection = Inspection(RIG, bench.rollout, Appearance(text="", cover=cover), Recorded())
    clean, soiled = (
        bench.watch(FRONT, pictures, inspection).row["foreign_colour"]
        for pictures in (bench.good[FRONT], map(marked((250, 220, 0), 0.3, 0.62), bench.good[FRONT]))
    )
    assert clean < ERRORS["foreign_colour"] < soiled


def test_a_noisier_pilot_sets_wider_bounds_and_never_loosens_the_contracts_own():
    quiet = pd.DataFrame([dict.fromkeys(AGREEMENTS, 0.99) | dict.fromkeys(ERRORS, 0.01) | {"seed": 0}])
    strict, wide = CONTRACT.tightened(quiet), CONTRACT.tightened(quiet.assign(motion=0.7, sudden_edges=0.3))
    assert wide.bounds["motion"][0] < 0.7 and wide.bounds["motion"][0] < strict.bounds["motion"][0]
    assert wide.bounds["sudden_edges"][1] > max(0.3, strict.bounds["sudden_edges"][1])
    assert strict.tightened(quiet.assign(motion=0.7)).bounds == strict.bounds
    assert SUITE.tightened(strict.bounds) != SUITE


def test_a_shadow_that_sweeps_over_the_background_is_no_jump(bench):
    def shaded(at, picture):
        shadow = cv2.circle(np.zeros(picture.shape, np.float32), (round(0.5 * at**1.5), 150), 40, (1, 1, 1), -1)
        return np.uint8(picture * (1 - 0.3 * cv2.GaussianBlur(shadow, (0, 0), 3)))

    row = bench.watch(FRONT, [shaded(at, picture) for at, picture in enumerate(bench.good[FRONT])]).row
    assert row["background_jump"] < ERRORS["background_jump"]


def test_a_background_that_comes_to_shake_all_along_is_a_jump(bench):
    def shaken(at, picture):
        by = np.float32([[1, 0, 0], [0, 1, min(at / 20, 1) * (-1) ** at]])
        return cv2.warpAffine(picture, by, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)

    row = bench.watch(FRONT, [shaken(at, picture) for at, picture in enumerate(bench.good[FRONT])]).row
    assert row["background_jump"] > 1.5 * ERRORS["background_jump"]
