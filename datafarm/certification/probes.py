"""Small experiments that show the props and the arm to behave, whatever the recipe's expert and judge make of them.

Each yields a name, and what is wrong or else an empty text.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from datafarm.authoring.attempt import Setting
from datafarm.certification.special_probes import special_faults
from datafarm.rig import Thing
from datafarm.simulation.audit import audit
from datafarm.simulation.crew import SkillFailure
from datafarm.simulation.physics import Physics
from datafarm.simulation.scene import Part, Scene

DENSITIES_KG_M3 = (10, 12_000)  # of the bounding box: from a paper cup to lead
MAX_REST_DRIFT_M = 0.001
LIFT_M = 0.03
MAX_LIFT_ERROR_M = 0.008
TRAVEL_RAD = 0.2
MAX_TRAVEL_ERROR_RAD = 0.02


def asset_faults(setting: Setting) -> Iterator[tuple[str, str]]:
    physics = setting.physics()
    physics.hold(1.0)
    for index, prop in enumerate(setting.layout.props):
        if prop.flat:
            continue
        density = prop.mass_kg / np.prod(prop.shape.size_m)
        real = DENSITIES_KG_M3[0] <= density <= DENSITIES_KG_M3[1]
        yield f"mass of the {prop.name}", "" if real else f"{density:.0f} kg/m³ is no real material"
        drift = np.linalg.norm(physics.base_from_props[index, :3, 3] - prop.position)
        touched = physics.now.touching[Part.PROP + index]
        if touched[: Part.SURFACE].any() or touched[Part.OBSTACLE]:
            yield f"{prop.name} at rest", "it starts against the robot or another thing"
        else:
            yield f"{prop.name} at rest", f"it moved {drift * 1000:.1f} mm untouched" * bool(drift > MAX_REST_DRIFT_M)
    yield from special_faults(setting)


def skill_faults(setting: Setting) -> Iterator[tuple[str, str]]:
    yield "joint travel", _travel_fault(setting)
    for index, prop in enumerate(setting.layout.props):
        if prop.name in setting.layout.graspable and not _jointed(setting.layout.props, prop):
            yield f"grasp and lift the {prop.name}", _lift_fault(setting, index)


def _jointed(props: Sequence[Thing], prop: Thing) -> bool:
    """Whether it hangs on a joint, as a drawer's handle does."""
    if prop.mount is None:
        return False
    return prop.mount.kind != "weld" or _jointed(props, next(each for each in props if each.name == prop.mount.parent))


def _travel_fault(setting: Setting) -> str:
    """With nothing to touch, every joint goes towards the middle of its range, and arrives."""
    scene = Scene(setting.rig, [])
    scene.model.geom_contype[:] = 0
    physics = Physics(scene, setting.start)
    end = setting.start + np.copysign(TRAVEL_RAD * scene.robot.per_radian, scene.limits.mean(axis=1) - setting.start)
    for action in np.linspace(setting.start, end, int(setting.rig.fps) + 2):
        physics.step(action)
    physics.hold(physics.lag_frames / setting.rig.fps + 0.3)
    errors = np.abs(physics.now.qpos[physics.joint_addresses] - physics.target) / scene.robot.per_radian
    worst = scene.robot.joint_names[errors.argmax()]
    return f"{worst} stopped {errors.max():.3f} rad short" if errors.max() > MAX_TRAVEL_ERROR_RAD else ""


def _lift_fault(setting: Setting, prop: int) -> str:
    physics = setting.physics()
    hands, resting_z = setting.hands(physics), physics.base_from_props[prop, 2, 3]
    skills = hands.nearest(prop)
    try:
        hands.alone(skills, skills.grasp(prop))
        raised = skills.aim._replace(position=np.add(skills.aim.position, (0, 0, LIFT_M)))
        hands.alone(skills, skills.follow([raised], free_turn=True))
    except SkillFailure as failure:
        return str(failure)
    physics.hold(physics.lag_frames / setting.rig.fps + 0.5)
    risen = physics.base_from_props[prop, 2, 3] - resting_z
    if not physics.now.gripped[prop] or abs(risen - LIFT_M) > MAX_LIFT_ERROR_M:
        return f"it rose {risen * 1000:.0f} mm as the hand rose {LIFT_M * 1000:.0f} mm"
    return "it slides in the fingers" if audit(physics).drift_m > MAX_LIFT_ERROR_M else ""
