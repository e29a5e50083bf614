"""What the user asks for. One model serves `request.yaml`, the command line and the flows' parameters."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from datafarm.appearance.mix import ORIGINAL_SHARE
from datafarm.appearance.words import split_picture
from datafarm.errors import InputError
from datafarm.grounding.hints import Hints
from datafarm.records import Record
from datafarm.rendering.video.settings import VideoSettings
from datafarm.robots.catalogue import is_robot_file

AGENT = "agent"
"""As a recipe's name: one that the model writes."""
MAX_EPISODES, MAX_APPEARANCES = 100_000, 100
MAX_REQUEST_BYTES = 100_000
PATH_KEYS = ("calibration", "out", "recipe", "motor_calibration", "rig")

type Renderer = Literal["photo", "video", "sim"]
type Options = dict[str, Any]
# YAML reads `yes` as true, which would otherwise count as 1.
Whole = Annotated[int, BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)]
Rate = Annotated[float, Field(ge=0, le=1e6), BeforeValidator(lambda v: str(v) if isinstance(v, bool) else v)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Prices(Record):
    """In dollars per million tokens. By default, the list prices of gpt-6-astra."""

    input: NonNegativeFloat = 10
    cached: NonNegativeFloat = 1
    output: PositiveFloat = 50


class Rates(Record):
    """In dollars."""

    core_hour: Rate = 0.04
    gpu_hour: Rate = 2.5
    teleoperation_hour: Rate = 117
    """For an hour of data."""


class Request(Hints):
    instruction: Text | None = None
    """The task, as a sentence. Without it, the recording's own task text."""
    calibration: str = Field(min_length=1)
    """The recording: a LeRobot dataset's folder or Hub id."""
    episode: Whole = Field(0, ge=0)
    recipe: str | None = None
    """A built-in recipe's name, or a recipe's folder. Without it, the one that fits the instruction."""
    episodes: Whole = Field(10, ge=1, le=MAX_EPISODES)
    """The total wanted."""
    renderer: Renderer = "photo"
    video: VideoSettings = VideoSettings()
    appearance: Texts = Field((), max_length=MAX_APPEARANCES)
    """For the episodes that do not keep the original look. Without any, each draws its own."""
    original_share: float = Field(ORIGINAL_SHARE, ge=0, le=1)
    seed: Whole = Field(0, ge=0, lt=10**9)
    """The first seed to try."""
    workers: Whole | None = Field(None, ge=1, le=512)
    """Without it, one for each core."""
    rates: Rates = Rates()
    """For the costs that the run reports."""

    cluster: str | None = Field(None, min_length=1)
    """The address of a Ray cluster, which then makes the episodes."""
    model: str | None = Field(None, min_length=1, max_length=200)
    """The model that writes a recipe if none fits. Without one, nothing is sent or spent."""
    budget: float = Field(25, gt=0, le=10_000)
    """The most that one run may spend, in dollars."""
    prices: Prices = Prices()
    review: bool = False
    """Whether the model also looks at each episode's videos. With the video renderer it always does."""

    @field_validator("appearance")
    @classmethod
    def _any_names_none(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        """So that a command can undo those that were saved."""
        if "any" in map(str.lower, texts) and len(texts) > 1:
            raise ValueError("`any` stands for all the built-in ones, and must stand alone")
        return () if "any" in map(str.lower, texts) else texts

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.appearance and self.renderer == "sim":
            raise ValueError(
                "The sim renderer draws its own colours. Give --appearance any, which undoes those that were saved"
            )
        return self

    @property
    def reviewed(self) -> bool:
        if self.review and not self.model:
            raise InputError("A review needs a model. Name one with --model or DATAFARM_MODEL.")
        return self.review or (self.renderer == "video" and self.model is not None)

    def with_hints(self, hints: Hints) -> "Request":
        given = {
            key: value for key, value in self.model_dump(exclude_unset=True).items() if key not in Hints.model_fields
        }
        return Request.model_validate(given | hints.model_dump(exclude_defaults=True))

    @property
    def hints(self) -> Hints:
        return Hints(**{name: getattr(self, name) for name in Hints.model_fields})

    def to_yaml(self) -> str:
        given = self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        return yaml.safe_dump(
            given,
            allow_unicode=True,
            sort_keys=False,
            default_flow_style=None if self.things or self.surface_outline else False,
        )


class _Loader(yaml.SafeLoader):
    """Joins repeated blocks, where YAML would keep only the last, and leaves out keys with no value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        options: Options = {}
        for key_node, value_node in node.value:
            key, entry = (self.construct_object(each, deep=True) for each in (key_node, value_node))
            if entry is None:
                continue
            # The guesses name their keys as `object.size_m`, and that is how people then write them.
            for part in reversed(str(key).split(".")):
                entry = {part: entry}
            if overlaid(options, entry) != overlaid(entry, options):
                raise yaml.MarkedYAMLError(problem=f"{key} is given twice", problem_mark=key_node.start_mark)
            options = overlaid(options, entry)
        return options


def read_options(file: Path) -> Options:
    """The options in a YAML file. Paths in it are relative to its folder."""
    return anchored(read_yaml(file), file.parent)


def read_yaml(file: Path) -> Options:
    try:
        if file.stat().st_size > MAX_REQUEST_BYTES:
            raise InputError(f"{file} is larger than {MAX_REQUEST_BYTES // 1000} kB, the limit for a request.")
        options = yaml.load(file.read_bytes(), _Loader) or {}
    except OSError as error:
        raise InputError(f"The request {file} cannot be read: {error.strerror}. Check its path.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid YAML in UTF-8: {' '.join(str(error).split())}") from error
    if not isinstance(options, dict):
        raise InputError(f"{file} must hold lines such as `key: value`.")
    return options


def given_options(request: str | Path | None, options: Mapping[str, Any]) -> Options:
    """What a command was given: REQUEST, a sentence or a YAML file, and on top of it the options that are not None."""
    if isinstance(request, Path) or (request and request.lower().endswith((".yaml", ".yml"))):
        stated = read_options(Path(request).expanduser())
    else:
        stated = {} if request is None else {"instruction": request}
    return overlaid(stated, anchored({key: value for key, value in options.items() if value is not None}, Path()))


def anchored(options: Options, folder: Path) -> Options:
    """With paths made absolute. A recording or recipe that is no folder is a Hub id or a name, and stays as it is."""
    options = dict(options)
    for key in PATH_KEYS:
        if isinstance(value := options.get(key), str | Path) and str(value) and (key, value) != ("recipe", AGENT):
            options[key] = _anchored(value, folder, always=key in ("out", "motor_calibration", "rig"))
    if isinstance(robot := options.get("robot"), str | Path) and is_robot_file(str(robot)):
        options["robot"] = _anchored(robot, folder, always=True)
    if isinstance(video := options.get("video"), dict) and isinstance(value := video.get("checkpoint"), str | Path):
        options["video"] = video | {
            "checkpoint": _anchored(value, folder, str(value).startswith((".", "~"))) if str(value) else ""
        }
    if isinstance(texts := options.get("appearance"), str | Path | list | tuple):
        options["appearance"] = [
            _with_picture(t, folder) for t in (texts if isinstance(texts, list | tuple) else [texts])
        ]
    return options


def _anchored(value: str | Path, folder: Path, always: bool = False) -> str:
    path = folder / Path(value).expanduser()
    mistyped = len(Path(value).parts) > 1 and path.parent.is_dir()
    return str(path.resolve() if always or path.is_dir() or mistyped else value)


def _with_picture(text: object, folder: Path) -> object:
    file, words = split_picture(str(text).strip() if isinstance(text, str | Path) else "")
    return ", ".join(filter(None, [_anchored(file, folder, always=True), words])) if file else text


def overlaid(below: Options, above: Options) -> Options:
    merged = below | above
    for key, value in above.items():
        if isinstance(value, dict) and isinstance(below.get(key), dict):
            merged[key] = overlaid(below[key], value)
    return merged


def parse_request(options: Options) -> Request:
    try:
        return Request.model_validate(options)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if key == "calibration" and problem["type"] == "missing":
            raise InputError("No recording is named. Give its folder or Hub id with --calibration.") from error
        if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
            keys = ", ".join(sorted([*Request.model_fields, "out"]))
            raise InputError(f"The request has an unknown key, {key}. The keys are {keys}.") from error
        blocks = {"video": VideoSettings.model_fields, "rates": Rates.model_fields}
        if problem["type"] == "extra_forbidden" and (block := key.split(".")[0]) in blocks:
            keys = ", ".join(blocks[block])
            raise InputError(f"The request has an unknown key, {key}. Those of {block} are {keys}.") from error
        if key.startswith("appearance") and problem["type"] in ("tuple_type", "string_type"):
            raise InputError(
                "The request's appearance must be a text, such as `blue felt, warm light`, or a list of texts. "
                "Put a text with # in quotes."
            ) from error
        what = f"The request's {key}" if key else "The request"
        raise InputError(f"{what} is wrong. {problem['msg'].removeprefix('Value error, ')}.") from error
