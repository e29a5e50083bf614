"""Cameras: Mitsuba traces a few paths a pixel, Open Image Denoise cleans them, and a webcam spoils them."""

import os
from typing import Any

import cv2
import drjit
import mitsuba as mi
import mitsuba_oidn as oidn
import mujoco
import numpy as np

from benchmarks.studio import scenery
from benchmarks.studio.stage import Lamp, Stage, Webcam
from benchmarks.studio.textures import linear
from datafarm.records import Array

PATHS_PER_PIXEL, DRAFT_PATHS = 2, 1
GUIDES_PER_PIXEL = 4
DRAFT_PIXEL = 2.5
"""A draft's pixels are this many times as wide as the camera's."""
AMBIENT = 0.34
AIM = np.array([0.2, 0, 0])
MITSUBA_FROM_OPENCV = np.diag([-1.0, -1, 1, 1])


class Tracer:
    def __init__(self, stage: Stage, model: mujoco.MjModel, draft: bool = False) -> None:
        """A `draft` is for pictures that will be shrunk."""
        # The vectorized variant crashes with some versions of LLVM, so it is used only when a library is named.
        mi.set_variant("llvm_ad_rgb" if os.environ.get("DRJIT_LIBLLVM_PATH") else "scalar_rgb")
        scene: dict[str, Any] = {"type": "scene"}
        scene["sky"] = {"type": "constant", "radiance": _rgb(np.full(3, AMBIENT))}
        scene |= {f"lamp{index}": _lamp(lamp) for index, lamp in enumerate(stage.lamps)}
        scene |= {f"sheet{index}": _sheet(sheet) for index, sheet in enumerate(scenery.sheets(stage))}
        scene |= {f"furniture{index}": _mesh(part) for index, part in enumerate(scenery.furniture(stage))}
        # Mitsuba sorts every face again whenever anything moves.
        bodies = scenery.bodies(stage, model, draft)
        for name, parts in bodies.items():
            group = {"type": "shapegroup", **{f"part{index}": _mesh(part) for index, part in enumerate(parts)}}
            scene[f"{name}_parts"] = group
            scene[name] = {"type": "instance", "parts": {"type": "ref", "id": f"{name}_parts"}}
        self._bodies = tuple(bodies)
        self._scene = mi.load_dict(scene, optimize=False)
        self._parameters = mi.traverse(self._scene)
        self._paths = DRAFT_PATHS if draft else PATHS_PER_PIXEL
        self._posed = np.empty(0)
        self._lenses = {key: _Lens(camera, DRAFT_PIXEL if draft else 1) for key, camera in stage.cameras.items()}

    def picture(self, stage: Stage, key: str, poses: dict[str, Array], frame: int) -> Array:
        """`poses` holds `base_from_body` by name, as this camera shows them in this frame.

        The stage may differ from the first one in where its things and its cameras stand.
        """
        camera, lens, time_s = stage.cameras[key], self._lenses[key], frame / stage.fps
        poses = {"base": np.eye(4)} | poses | {"hand": scenery.hand_pose(stage, time_s)}
        if not np.array_equal(posed := np.array([poses[name] for name in self._bodies]), self._posed):
            for name in self._bodies:
                self._parameters[f"{name}.to_world"] = mi.ScalarTransform4f(poses[name])
            self._parameters.update()
            self._posed = posed
        lens.place(poses[camera.mount] @ camera.mount_from_camera)
        colour, guides = map(np.array, lens.trace(self._scene, lens.sensor, self._paths))
        albedo, normal = np.ascontiguousarray(guides[..., -6:-3]), np.ascontiguousarray(guides[..., -3:])
        clean = oidn.denoise(colour, albedo, normal, hdr=True, input_scale=1.0, quality=oidn.Quality.Fast)
        rng = np.random.default_rng([stage.seed, list(self._lenses).index(key), frame])
        exposure = 1 + camera.exposure_swing * np.sin(1.1 * time_s) * np.cos(0.4 * time_s + stage.seed)
        return _develop(lens.bend(clean) * np.multiply(camera.gain, exposure, dtype=np.float32), camera.noise, rng)


class _Lens:
    """A centred pinhole view, wide enough to hold the distorted picture, and the way from one to the other."""

    def __init__(self, camera: Webcam, pixel: float) -> None:
        (width, height), (fx, fy), (cx, cy) = camera.size, camera.focal_px, camera.centre_px
        pixels = np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1).astype(np.float32)
        matrix, distortion = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.array([camera.distortion, 0, 0, 0])
        rays = cv2.undistortPoints(pixels.reshape(-1, 1, 2), matrix, distortion).reshape(height, width, 2)
        focal_px, self._blur_px = fx / pixel, 0.55 / pixel
        half = np.ceil(np.abs(rays).max(axis=(0, 1)) * focal_px).astype(int) + 2
        self._source = (rays * focal_px + half - 0.5).astype(np.float32)
        self._vignette = (1 + (rays**2).sum(axis=-1, keepdims=True)) ** -0.45
        self.sensor = mi.load_dict(
            {
                "type": "perspective",
                "fov": float(np.degrees(2 * np.arctan(half[0] / focal_px))),
                "near_clip": 0.002,
                "film": {
                    "type": "hdrfilm",
                    "width": 2 * int(half[0]),
                    "height": 2 * int(half[1]),
                    "rfilter": {"type": "box"},
                },
                "sampler": {"type": "multijitter"},
            }
        )
        self._parameters = mi.traverse(self.sensor)
        # Frozen, the kernels are replayed and not built again. They hold the film's size, so each lens has its own.
        self.trace = drjit.freeze(_trace) if drjit.is_jit_v(mi.Float) else _trace

    def place(self, base_from_camera: Array) -> None:
        self._parameters["to_world"] = mi.ScalarTransform4f(base_from_camera @ MITSUBA_FROM_OPENCV)
        self._parameters.update()

    def bend(self, view: Array) -> Array:
        soft = cv2.GaussianBlur(view, (0, 0), self._blur_px)
        return np.asarray(cv2.remap(soft, self._source[..., 0], self._source[..., 1], cv2.INTER_CUBIC) * self._vignette)


def _trace(scene: Any, sensor: Any, paths_per_pixel: int) -> tuple[Any, Any]:
    """The light, and the denoiser's guides. Nested in the guides' integrator, the paths would be traced twice."""
    paths = mi.load_dict({"type": "path", "max_depth": 3})
    guides = mi.load_dict({"type": "aov", "aovs": "albedo:albedo,normal:sh_normal"})
    # One sampler seed for all frames: what the denoiser leaves does not flicker.
    colour = paths.render(scene, sensor, seed=0, spp=paths_per_pixel)
    return colour, guides.render(scene, sensor, seed=0, spp=GUIDES_PER_PIXEL)


def _develop(light: Array, noise: float, rng: np.random.Generator) -> Array:
    """A webcam's tone curve, grain and sharpening."""
    light = np.maximum(light, 0)
    levels = 255 * (1.15 * light / (1 + light**2.5) ** 0.4) ** (1 / 2.1)
    grain = rng.standard_normal((*light.shape[:2], 1), np.float32) + 0.5 * rng.standard_normal(light.shape, np.float32)
    levels = levels + noise * np.sqrt(128 / (levels + 40)) * grain
    levels += 0.35 * (levels - cv2.GaussianBlur(levels, (0, 0), 1.3))
    return np.asarray(np.clip(levels + 0.5, 0, 255), dtype=np.uint8)


def _rgb(value: Array) -> dict[str, Any]:
    return {"type": "rgb", "value": value.tolist()}


def _plastic(colour: dict[str, Any], roughness: float) -> dict[str, Any]:
    surface = {"type": "roughplastic", "distribution": "ggx", "alpha": roughness, "diffuse_reflectance": colour}
    return {"type": "twosided", "surface": surface}


def _lamp(lamp: Lamp) -> dict[str, Any]:
    distance = np.linalg.norm(lamp.position - AIM)
    solid_angle = (lamp.width_m / distance) ** 2 * lamp.position[2] / distance
    place = mi.ScalarTransform4f().look_at(lamp.position, AIM, (0, 0, 1)).scale(lamp.width_m / 2)
    glow = {"type": "area", "radiance": _rgb(np.pi * np.array(lamp.light) / solid_angle)}
    return {"type": "rectangle", "to_world": place, "emitter": glow | {"sampling_weight": lamp.light[1] / AMBIENT * 2}}


def _sheet(sheet: scenery.Sheet) -> dict[str, Any]:
    place = np.eye(4)
    place[:3] = np.column_stack([sheet.right, sheet.up, np.cross(sheet.right, sheet.up), sheet.centre])
    texture = {"type": "bitmap", "bitmap": mi.Bitmap(np.ascontiguousarray(sheet.texture[::-1])), "raw": True}
    return {"type": "rectangle", "to_world": mi.ScalarTransform4f(place), "bsdf": _plastic(texture, sheet.roughness)}


def _mesh(part: scenery.Part) -> Any:
    vertices, faces, normals = part.solid
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(_plastic(_rgb(linear(part.colour)), part.roughness))
    mesh = mi.Mesh("part", len(vertices), len(faces), properties, has_vertex_normals=normals is not None)
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = vertices.astype(np.float32).ravel()
    buffers["faces"] = faces.astype(np.uint32).ravel()
    buffers.update()
    if normals is not None:
        buffers["vertex_normals"] = normals.astype(np.float32).ravel()
        buffers.update()
    return mesh
