"""Operations on pictures that the fits share."""

import cv2
import numpy as np

from datafarm.records import Array

CHUNK = 20_000
SHARPENING = 1.2
AGREE = 10
"""Samples within this many levels of the chosen one are averaged with it, which removes the noise."""


def grown(mask: Array, radius_px: int) -> Array:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)
    return np.asarray(cv2.dilate(mask.astype(np.uint8), disc) > 0)


def shrunk(mask: Array, radius_px: int) -> Array:
    return ~grown(~mask, radius_px)


def brightness(colours: Array) -> Array:
    return np.asarray((colours[..., 0].astype(np.float32) + colours[..., 1] + colours[..., 2]) / 3)


def unlike(a: Array, b: Array) -> Array:
    """The largest difference in any channel."""
    gaps = np.abs(np.subtract(a, b, dtype=np.float32))
    return np.asarray(np.maximum(np.maximum(gaps[..., 0], gaps[..., 1]), gaps[..., 2]))


def levels(values: Array) -> Array:
    return np.asarray(np.clip(values + 0.5, 0, 255), np.uint8)


def sharpened(picture: Array) -> Array:
    """By as much as resampling it and drawing it again will blur it."""
    picture = picture.astype(np.float32)
    return np.asarray(picture + SHARPENING * (picture - cv2.GaussianBlur(picture, (0, 0), 0.8)))


def consensus(stack: Array, weights: Array, quantile: float = 0.5) -> Array:
    """The colour (..., 3) at a weighted quantile of brightness, from samples (n, ..., 3) with weights (n, ...)."""
    samples, votes = stack.reshape(len(stack), -1, 3), weights.reshape(len(stack), -1)
    result = np.empty(samples.shape[1:], np.float32)
    for start in range(0, len(result), CHUNK):
        colours = samples[:, start : start + CHUNK].swapaxes(0, 1).astype(np.float32, order="C")
        vote = votes[:, start : start + CHUNK].T.astype(np.float32, order="C")
        order = np.argsort(brightness(colours), axis=1)
        running = np.cumsum(np.take_along_axis(vote, order, axis=1), axis=1)
        rows = np.arange(len(order))
        chosen = colours[rows, order[rows, (running < quantile * running[:, -1:]).sum(axis=1)]]
        vote = (vote + 1e-20) * (unlike(colours, chosen[:, None]) <= AGREE)
        result[start : start + CHUNK] = (vote[:, None] @ colours)[:, 0] / vote.sum(axis=1, keepdims=True)
    return result.reshape(stack.shape[1:])


def soft_consensus(stack: Array, weights: Array) -> Array:
    """A mean of the samples near the consensus. It has no steps where one sample's weight gives out."""
    usual = consensus(stack, weights, 0.6)
    total, votes = np.zeros_like(usual), np.zeros(usual.shape[:-1], np.float32)
    for sample, weight in zip(stack, weights, strict=True):
        vote = weight / (1 + np.square(np.square(unlike(sample, usual) / (2.5 * AGREE))))
        total += vote[..., None] * sample
        votes += vote
    return np.asarray(total / (votes[..., None] + 1e-20))


def spread(values: Array, known: Array) -> Array:
    """Values (height, width, 3) kept as far as they are known, from 0 to 1, and continued smoothly elsewhere."""
    known = known.astype(np.float32)[..., None]
    weighted = (values * known).astype(np.float32)
    if max(values.shape[:2]) <= 2:
        return np.zeros_like(weighted) + weighted.sum(axis=(0, 1)) / (known.sum() + 1e-12)  # type: ignore[no-any-return]
    share = cv2.pyrDown(known)
    below = spread(cv2.pyrDown(weighted) / (share[..., None] + 1e-12), np.minimum(3 * share, 1))
    return np.asarray(weighted + (1 - known) * cv2.pyrUp(below, dstsize=values.shape[1::-1]))


def matched(picture: Array, reference: Array, trusted: Array, cell_px: int) -> Array:
    """The picture under the reference's light and exposure: their ratio, smoothed over cells, is divided out."""
    size = max(picture.shape[1] // cell_px, 1), max(picture.shape[0] // cell_px, 1)
    picture, trusted = picture.astype(np.float32), trusted.astype(np.float32)
    share, ours, theirs = (
        cv2.GaussianBlur(cv2.resize(image, size, interpolation=cv2.INTER_AREA), (0, 0), 1)
        for image in (trusted, picture * trusted[..., None], reference.astype(np.float32) * trusted[..., None])
    )
    floor = 10 * share[..., None] + 1e-6  # ratios of dark pixels are noise
    ratio = np.exp(spread(np.log((theirs + floor) / (ours + floor)), np.minimum(2 * share, 1)))
    return np.asarray(picture * cv2.resize(ratio, picture.shape[1::-1]))


def feathered(mask: Array, width_px: int) -> Array:
    """1 well inside a mask, falling to 0 at its edge and the picture's."""
    inner = np.pad(mask[1:-1, 1:-1], 1).astype(np.uint8)
    return np.asarray(np.minimum(cv2.distanceTransform(inner, cv2.DIST_L2, 3) / width_px, 1))


def alike(picture: Array, reference: Array) -> Array:
    """Where two pictures show the same thing, though perhaps in another light."""
    return np.asarray(unlike(picture, reference) < 12 + 0.3 * brightness(reference))


def exposures(stack: Array, weights: Array) -> Array:
    """(n, 3): each picture's gain in each channel against the others, from a few thousand of their pixels."""
    samples: Array = stack.reshape(len(stack), -1, 3)
    votes: Array = weights.reshape(len(stack), -1)
    overlap = np.flatnonzero((votes > 0.5).sum(axis=0) > 1)
    shared = overlap[:: len(overlap) // 6000 + 1]
    samples, votes, gains = samples[:, shared].astype(np.float32), votes[:, shared], np.ones((len(stack), 3))
    for _ in range(6 if len(shared) else 0):
        usual = consensus(samples / gains[:, None], votes)
        for index, usable in enumerate((votes > 0.5) & (brightness(usual) > 25)):
            if usable.sum() > 20:
                gains[index] = np.median((samples[index, usable] + 3) / (usual[usable] + 3), axis=0)
        gains /= np.median(gains, axis=0)
    return gains.astype(np.float32)
