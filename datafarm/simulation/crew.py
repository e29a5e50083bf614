"""Gives the arms' strokes to the physics, frame by frame. Two arms take turns where they would meet."""

from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from datafarm.records import Array
from datafarm.simulation.physics import Physics

MAX_JOINT_SPEED_RAD_S = 1.8  # below a Panda's limit of 2.175
BRAKING_S = 0.15
IN_STEP = 1.5
"""Two strokes that start together also end together, unless one is this many times as long."""
LOOKS = 30
"""Moments at which two arms' strokes are tested against each other."""


class SkillFailure(Exception):
    """The arm cannot do what was asked from where things are. It ends the rollout, as a failure."""


class Blocked(SkillFailure):
    """The other arm has come to stand in a stroke's way. The skill may plan another."""


class Missed(Exception):
    """The hand set off without what it had closed on."""


@dataclass(frozen=True)
class Stroke:
    """One arm's actions, from rest to rest."""

    actions: Array
    correction: Callable[[], Array] | None = None
    """Is asked once, halfway, for a change to the last action, which is blended into the rest."""
    holds: Callable[[], bool] | None = None
    """Is asked once the fingers have caught up. If it says no, the arm stops, and `Missed` is raised."""


type Moves = Generator[Stroke]
"""A skill. It plans each stroke once the one before has been given."""
type Meeting = Callable[[Array], bool]
"""Whether the arms come too near each other at these joints."""


@dataclass
class _Turn:
    moves: Moves
    stroke: Stroke | None = None
    frames: Iterator[Array] | None = None
    """Once the stroke has begun."""
    given: int = 0


def perform(physics: Physics, scripts: Mapping[int, Moves], meet: Meeting, stepped: Callable[[], None]) -> None:
    """`scripts` are by arm."""
    turns = {arm: _Turn(moves) for arm, moves in scripts.items()}
    while turns:
        action = physics.target.copy()
        if _advance(physics, turns, action, meet):
            physics.step(action)
            stepped()
        elif turns:
            arm, turn = next(iter(turns.items()))
            turns[arm] = _Turn(turn.moves, turn.moves.throw(Blocked("The arms are in each other's way")))


def _advance(physics: Physics, turns: dict[int, _Turn], action: Array, meet: Meeting) -> bool:
    """Writes each arm's next action. Whether any arm has one."""
    joints, moving = [limb.joints for limb in physics.scene.robot.arms], set()
    for arm, turn in list(turns.items()):
        try:
            if turn.frames and (following := next(turn.frames, None)) is not None:
                action[joints[arm]], turn.given = following, turn.given + 1
                moving.add(arm)
            elif turn.frames or turn.stroke is None:
                turns[arm] = _Turn(turn.moves, next(turn.moves))
        except Missed as missed:
            turns[arm] = _Turn(turn.moves, turn.moves.throw(missed))
        except StopIteration:
            del turns[arm]
    waiting = {arm: turn for arm, turn in turns.items() if arm not in moving}
    _put_in_step(list(waiting.values()))
    choices = [set(waiting)] * bool(waiting) + [{arm} for arm in waiting if len(waiting) > 1]
    for arm in next((arms for arms in choices if len(joints) == 1 or not _crosses(physics, turns, arms, meet)), ()):
        turn = turns[arm]
        assert turn.stroke
        turn.frames, turn.given = _played(turn.stroke, physics, joints[arm]), 1
        action[joints[arm]] = next(turn.frames)
        moving.add(arm)
    return bool(moving)


def _put_in_step(turns: list[_Turn]) -> None:
    lengths = [len(turn.stroke.actions) for turn in turns if turn.stroke]
    if len(lengths) > 1 and max(lengths) <= IN_STEP * min(lengths):
        for turn, length in zip(turns, lengths, strict=True):
            assert turn.stroke
            wanted = np.linspace(0, length - 1, max(lengths))
            turn.stroke = replace(turn.stroke, actions=resampled(turn.stroke.actions, np.arange(length), wanted))


def _crosses(physics: Physics, turns: Mapping[int, _Turn], arms: set[int], meet: Meeting) -> bool:
    """Whether the arms would meet if these began their strokes now. Each stays where its stroke ends."""
    paths = {
        number: turn.stroke.actions[max(turn.given - 1, 0) :]
        for number, turn in turns.items()
        if turn.stroke and (number in arms or turn.frames)
    }
    for frame in np.unique(np.linspace(0, max(map(len, paths.values())) - 1, LOOKS).astype(int)):
        joints = physics.target.copy()
        for number, path in paths.items():
            joints[physics.scene.robot.arms[number].joints] = path[min(frame, len(path) - 1)]
        if meet(joints):
            return True
    return False


def _played(stroke: Stroke, physics: Physics, joints: slice) -> Iterator[Array]:
    actions, fps = stroke.actions, physics.scene.rig.fps
    half = min(max(len(actions) // 2, int(physics.lag_frames) + 2), len(actions) - 1)
    for frame, action in enumerate(actions[:half], 1):
        yield action
        if stroke.holds and frame == min(int(physics.lag_frames) + 2, half) and not stroke.holds():
            shares = np.linspace(1, 0, round(BRAKING_S * fps) + 2)[1:-1]
            yield from resampled(actions, np.arange(len(actions)), frame - 1 + np.cumsum(shares))
            raise Missed
    rest = actions[half:]
    if stroke.correction:
        rest = rest + np.outer(eased(np.arange(1, len(rest) + 1) / len(rest) * 1.3), stroke.correction())
        # The correction adds speed, so frames that it makes too fast are stretched.
        path = np.vstack([physics.target[joints], rest])
        takes = np.maximum(np.abs(np.diff(path, axis=0)).max(axis=1) * fps / MAX_JOINT_SPEED_RAD_S, 1)
        elapsed = np.append(0, np.cumsum(takes))
        rest = resampled(path, elapsed, np.linspace(0, elapsed[-1], round(elapsed[-1]) + 1)[1:])
    yield from np.clip(rest, *physics.scene.limits[joints].T)


def resampled(path: Array, known: Array, wanted: Array) -> Array:
    return np.column_stack([np.interp(wanted, known, joint) for joint in path.T])


def eased(share: Array) -> Array:
    return np.asarray((1 - np.cos(np.pi * np.clip(share, 0, 1))) / 2)
