"""Each camera's blur, noise and auto-exposure, from its real frames against the same frames rebuilt."""

import cv2
import numpy as np

from datafarm.records import Array
from datafarm.rendering.fitting.pictures import brightness
from datafarm.rendering.looks import Response

BLURS_PX = np.arange(0.4, 1.6, 0.1)
"""No lens and colour filter are sharper than the first."""
MOST_NOISE = 4.0


def fit_response(response: Response, real: Array, rebuilt: Array, drawn: Array) -> Response:
    """`rebuilt` has no blur, noise or gain yet, and `drawn` marks the pixels around what was drawn in it."""
    seen, made = brightness(real), brightness(rebuilt)
    ratios = np.median(((seen + 3) / (made + 3))[:, ::4, ::4], axis=(1, 2))
    dimness = np.log(128 / np.maximum(made.mean(axis=(1, 2)), 1))
    varying = dimness - dimness.mean()
    adaptation = np.clip(varying @ np.log(ratios) / (varying @ varying + 0.002 * len(real)), 0, 1)
    gain = np.exp(np.median(np.log(ratios) - adaptation * dimness))

    # Comparing the pictures themselves would mistake every misalignment for blur.
    wanted = _crispness(seen, drawn, 0)
    blur_px = min(BLURS_PX, key=lambda blur_px: abs(_crispness(made, drawn, float(blur_px)) - wanted))

    # The backdrop has some of the noise in it already, and their difference would count its misalignment too.
    lacking = _grain(seen, ~drawn) ** 2 - _grain(made, ~drawn) ** 2 if not drawn.all() else 0
    noise = min(np.sqrt(max(lacking, 0)), MOST_NOISE)
    return response.but(blur_px=blur_px, noise=noise, gain=gain, adaptation=adaptation)


def _grain(pictures: Array, where: Array) -> float:
    fine = np.stack([picture - cv2.blur(picture, (3, 3)) for picture in pictures])
    return float(1.57 * np.median(np.abs(fine[where])))  # the deviation of white noise that leaves as much


def _crispness(pictures: Array, where: Array, blur_px: float) -> float:
    """How much the strongest edges lose to a further blur: the blurrier they are already, the less."""
    energy = np.full(2, 1e-9)
    for picture, mask in zip(pictures, where, strict=True):
        picture = cv2.GaussianBlur(picture, (0, 0), blur_px) if blur_px else picture
        for number, image in enumerate([picture, cv2.GaussianBlur(picture, (0, 0), 1.5)]):
            across, down = (np.diff(image, axis=axis, append=np.take(image, [-1], axis))[mask] for axis in (0, 1))
            energy[number] += ((across**2 + down**2) ** 2).sum(dtype=float)
    return float(np.log(energy[0] / energy[1]))
