"""A user's robot: a YAML file beside a bare MJCF of primitives, with no servos."""

import numpy as np
import pytest

from datafarm.authoring.attempt import roll_out
from datafarm.authoring.recipe import load_recipe
from datafarm.errors import InputError
from datafarm.robots.catalogue import choose_robot, describe
from datafarm.robots.robot import load_robot
from datafarm.robots.surface import robot_mesh
from tests.rigs import _rig, so101_rig

MODEL = """<mujoco><compiler angle="radian"/><default><joint range="-2.6 2.6" axis="0 1 0" armature="0.01"/></default>
<worldbody><geom type="plane" size="1 1 1"/>
<body name="foot"><geom type="cylinder" size=".03 .02" pos="0 0 .02"/>
 <body pos="0 0 .06"><joint name="Pan" axis="0 0 1"/><geom size=".018"/>
  <body pos="0 0 .04"><joint name="Lift"/><geom type="capsule" size=".012" fromto="0 0 0 0 0 .19"/>
   <body pos="0 0 .19"><joint name="Elbow"/><geom type="capsule" size=".012" fromto="0 0 0 0 0 .19"/>
    <body pos="0 0 .19"><joint name="Flex"/><geom size=".013"/>
     <body name="palm" pos="0 0 .04"><joint name="Roll" axis="0 0 1"/><geom type="box" size=".012 .035 .008"/>
      <body name="a" pos="0 0 .035"><joint name="grip" type="slide" range="0 .03"/>
       <geom type="box" size=".008 .003 .025" pos="0 .003 0"/></body>
      <body name="b" pos="0 0 .035"><joint name="other" type="slide" range="-.03 0"/>
       <geom type="box" size=".008 .003 .025" pos="0 -.003 0"/></body>
</body></body></body></body></body></body></worldbody></mujoco>"""
FILE = """model: {file: models/arm.xml}
arm_joints: [Pan, Lift, Elbow, Flex, Roll]
gripper:
  joint: grip
  open: 0.03
  closed: 0
  followers: {other: -1}
  fingertips: {a: [0, 0, 0.018], b: [0, 0, 0.018]}
tool: {link: palm, position: [0, 0, 0.053], z_axis: [0, 0, 1], y_axis: [0, 1, 0]}
wrist_link: palm
reach_m: 0.47
units:
  radians: {scale: [1, 1, 1, 1, 1, 1], offset: [0, 0, 0, 0, 0, 0], gripper_range: [0, 0.03]}
"""


@pytest.fixture
def written(tmp_path):
    def write(text=FILE, model=MODEL):
        (tmp_path / "models").mkdir(exist_ok=True)
        (tmp_path / "models/arm.xml").write_text(model)
        (tmp_path / "mÿ arm #2.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        return str(tmp_path / "mÿ arm #2.yaml")

    return write


def test_it_is_drawn_and_does_a_task(written):
    usual, robot = so101_rig(fps=15), choose_robot(written(), "unknown")
    motion = usual.motion.but(
        start=(0, -0.3, 1.7, 1.2, 0, 0.025),
        grasp=(0, 0.65, 1.8, 0.7, 0, 0.014),
        gripper_open=0.027,
        gripper_speed=0.04,
        squeeze=0,
    )
    kept = {name: getattr(usual, name) for name in ("robot_type", "fps", "task", "surface", "things")}
    rig = _rig(
        robot, "radians", {key: view for key, view in usual.cameras.items() if view.fixed}, motion=motion, **kept
    )
    assert rig.robot_name == "mÿ arm #2" and len(np.unique(robot_mesh(load_robot(robot)).body)) == 8
    attempt = roll_out(rig, load_recipe("pick_place"), "x", 0)
    assert (attempt.failure, attempt.judged, attempt.audit.collisions) == ("", True, 0)


def test_a_changed_model_is_another_robot(written):
    before = choose_robot(written(), None)
    assert choose_robot(written(model=MODEL.replace(".19", ".2")), None) != before
    with pytest.raises(InputError, match="has changed"):
        describe(before)


def test_a_recording_cannot_name_a_file(written):
    with pytest.raises(InputError, match="--robot"):
        choose_robot(None, written())


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("arm.xml", "absent.xml", "does not exist"),
        ("Elbow, ", "Knee, ", "no joint 'Knee'. It has Pan"),
        ("link: palm,", "link: hand,", "no body 'hand'"),
        ("  followers: {other: -1}\n", "", "does not list: other"),
        ("[1, 1, 1, 1, 1, 1]", "[1, 1, 1]", "needs 6 scales"),
        ("y_axis: [0, 1, 0]", "y_axis: [0, 0, 1]", "right angles"),
        ("reach_m: 0.47", "reach_m: 470", "reach_m"),
        ("open: 0.03", "open: 30", "far outside the range"),
        ("0.018]", "18]", "in metres"),
        ("wrist_link: palm", "wrist_link: [palm", "not valid YAML"),
        (' range="-2.6 2.6"', "", "no range for Pan"),
        ("</worldbody>", "", "MuJoCo cannot read"),
    ],
)
def test_a_mistake_is_named(written, old, new, words):
    with pytest.raises(InputError, match=words):
        load_robot(choose_robot(written(FILE.replace(old, new), MODEL.replace(old, new)), None))
