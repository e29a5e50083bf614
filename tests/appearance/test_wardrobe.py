"""The user's own pictures, and words that a model translates."""

import numpy as np
import pytest
from PIL import Image

from datafarm.agent.endpoint import Script, serving
from datafarm.errors import DataFarmError, InputError
from datafarm.request import given_options, parse_request
from datafarm.tasks.asking import Asker
from datafarm.workspace.appearances import Wardrobe
from datafarm.workspace.folder import Folder
from datafarm.workspace.spending import Ledger


def mix_of(root, **options):
    request = parse_request(given_options(None, {"calibration": "a/b", **options}))
    return Wardrobe(Folder(root), request).mix(Asker(Folder(root), request).translate)


def call(name, **arguments):
    return {"calls": [{"name": name, "arguments": arguments}]}


def test_a_picture_is_kept_upright_and_outlives_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20), (10, 200, 30)).save(file := tmp_path / "Nappe à pois, 2.JPG", exif=exif)
    first = mix_of(tmp_path, appearance=f"{file.name}, dim light").first
    assert first.text == f"{file.name}, dim light" and max(first.tint) < 1
    with Image.open(tmp_path / "appearances" / first.cover.picture) as kept:
        assert kept.size == (20, 40) and np.abs(np.subtract(kept.getpixel((5, 5)), (10, 200, 30))).max() < 4
    file.unlink()
    assert mix_of(tmp_path, appearance=f"{file.name}, dim light").first == first


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"appearance": "absent.png"}, "No such file"),
        ({"appearance": "text.png"}, "cannot identify"),
        ({"appearance": "text.png, blue felt"}, "only a light"),
        ({"appearance": ["felt", "sandy beach"]}, "(?s)'sandy', 'beach'.*--model"),
        ({"appearance": " "}, "appearance"),
        ({"appearance": "felt", "renderer": "sim"}, "sim renderer"),
        ({"original_share": 2}, "original_share"),
    ],
)
def test_what_cannot_be_honoured_is_refused_and_writes_nothing(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.png").write_text("not a picture")
    with pytest.raises(InputError, match=cause):
        mix_of(tmp_path, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["text.png"]


def test_a_translation_is_checked_like_any_words_and_paid_for_once(tmp_path, monkeypatch):
    answers = [
        call("submit", words="/etc/cloth.png"),
        call("submit", words="green felt"),
        call("cannot", reason="Cats."),
    ]
    with serving(script := Script({"translator": answers})) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        assert mix_of(tmp_path, appearance="blue felt", model="m").first.text == "blue felt" and not script.requests
        with pytest.raises(DataFarmError, match="cap"):
            mix_of(tmp_path, appearance="a snooker table", model="m", budget=0.01)
        translated = mix_of(tmp_path, appearance="a snooker table", model="m").first
        with pytest.raises(InputError, match="Cats"):
            mix_of(tmp_path, appearance="cats all over", model="m")
    assert translated.cover.material == "felt" and translated.text == "a snooker table (as green felt)"
    assert mix_of(tmp_path, appearance="a snooker table").first == translated
    assert len(script.requests["translator"]) == 3 and Ledger.load(Folder(tmp_path).spending_file).usd > 0
