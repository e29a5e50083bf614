"""A fixed camera's picture of the scene without the arm, the object, the goal or their shadows."""

import numpy as np

from datafarm.records import Array
from datafarm.rendering.fitting.footage import Take
from datafarm.rendering.fitting.patching import patched
from datafarm.rendering.fitting.pictures import consensus, grown, levels, matched, spread

SHADOW_DISTRUST = 12
"""A pixel's vote is multiplied by its shadow's factor to this power."""
LASTING_SHADOW = 0.93
"""Where a mover's shadow is always darker than this, the surface is patched like that under it."""


def rough_plate(take: Take, clear: Array) -> Array:
    """Before the light is known: shadows only darken, so a bright sample is the safer one."""
    return spread(consensus(take.frames[::2], clear[::2], 0.65), clear[::2].any(axis=0))


def clean_plate(
    take: Take, gains: Array, clear: Array, movers: Array, shadows: Array, own_shadows: Array, still: Array
) -> Array:
    """`shadows` are the predicted factors, and `own_shadows` those of the movers alone. `still` is not surface."""
    lit, weights = np.empty_like(take.frames), np.empty(clear.shape, np.float32)
    for index, gain in enumerate(gains):
        shadow = shadows[index].astype(np.float32)
        lit[index] = levels(take.frames[index] / (shadow[..., None] * gain))
        weights[index] = clear[index] * np.maximum(shadow**SHADOW_DISTRUST, 1e-4)
    rough = consensus(lit, weights)

    # Where a mover stood, other frames are left than around it, and their light differs. That would leave a stain.
    stood = grown(movers.mean(axis=0) > 0.15, take.px(0.02))
    for index, picture in enumerate(lit):
        lit[index] = levels(matched(picture, rough, (clear[index] > 0.05) & ~stood, take.px(0.0125)))
    plate = consensus(lit, weights)

    unseen = ~((clear > 0) & ((own_shadows > LASTING_SHADOW) | still)).any(axis=0)
    surface = patched(plate, grown(unseen, 1) & ~still, ~grown(still, take.px(0.008)) & ~unseen)
    return levels(np.where((still & unseen)[..., None], spread(plate, still & ~unseen), surface))
