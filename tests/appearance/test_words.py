import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datafarm.appearance.mix import Mix, drawn
from datafarm.appearance.record import ORIGINAL
from datafarm.appearance.words import UnknownWords, read_words
from datafarm.colours import colour_name
from tests.rigs import BLUE, RED


@pytest.mark.parametrize(
    ("text", "material", "colours"),
    [
        ("blue felt, warm lamp light", "felt", ["blue"]),
        ("Light Blue Felt.", "felt", ["blue"]),
        ("a red and white checked tablecloth under cool light", "checked", ["red", "white"]),
        ("white cloth with dark green stripes", "striped", ["white", "green"]),
        ("dark wood", "wood", ["brown"]),
        ("brushed steel", "steel", ["grey"]),
        ("#d02020", "plain", ["red"]),
        ("black marble lit from the left", "marble", ["black"]),
        ("green felt red light", "felt", ["green"]),
    ],
)
def test_a_surface_is_read_with_its_colours(text, material, colours):
    cover = read_words(text).cover
    assert cover.material == material
    assert [colour_name(colour).replace("white", "grey") for colour in cover.palette] == [
        colour.replace("white", "grey") for colour in colours
    ]


def test_a_light_has_a_colour_a_level_and_a_side():
    warm, dim = read_words("warm light from the left"), read_words("dim blue light")
    assert (warm.cover, warm.side, dim.cover, dim.side) == (None, "left", None, None)
    assert warm.tint[0] > warm.tint[1] > warm.tint[2] and max(dim.tint) == dim.tint[2] < 0.85
    assert np.mean(read_words("bright red light").tint) > np.mean(read_words("red light").tint)
    assert read_words("marble lit in blue") == read_words("marble, blue light").but(text="marble lit in blue")
    assert read_words("original, warm light, from the left") == warm.but(text="original, warm light, from the left")
    assert read_words("the original look").original and not warm.original


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("blue felt with a coffee stain", "coffee"),
        ("no felt", "no"),
        ("felt, flickering light", "flickering"),
        ("wood and marble", "both"),
        ("red and blue felt", "too many"),
        ("dim bright light", "two lights"),
        ("tapis vert à carreaux", "tapis"),
        ("the", "no surface"),
        ("blue felt on the left", "left"),
        ("wood, dark", "dark"),
        ("lighting, blue", "nothing of the light"),
        ("black light", "nothing of the light"),
        ("original felt", "both"),
    ],
)
def test_no_word_is_passed_over(text, named):
    with pytest.raises(UnknownWords, match=f"honoured: .*{named}"):
        read_words(text)


WORDS = "light dark blue sky wood oak felt , and dim from left #123 lamp x"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=7))
def test_any_words_are_read_or_refused(words):
    try:
        appearance = read_words(" ".join(words))
    except UnknownWords:
        return
    assert "x" not in words and min(appearance.tint) > 0


@given(st.integers(0, 10**6))
def test_a_drawn_cover_lets_the_objects_be_seen(seed):
    appearance = drawn(seed, [RED, BLUE])
    assert appearance == read_words(appearance.text) == drawn(seed, [RED, BLUE])
    assert np.abs(np.array(appearance.cover.palette)[:, None] - [RED, BLUE]).max(axis=2).min() > 40


def test_drawn_covers_are_mostly_patterned_and_often_near_an_objects_colour():
    covers = [drawn(seed, [RED]).cover for seed in range(100)]
    gaps = np.array([np.abs(np.subtract(cover.palette[0], RED)).max() for cover in covers])
    assert sum(len(cover.palette) > 1 for cover in covers) > 50 and (gaps < 100).sum() > 40


@given(st.integers(1, 40), st.sampled_from([0, 0.25, 0.5, 1]), st.integers(0, 3), st.data())
def test_the_mix_holds_and_goes_on_after_a_kill_as_it_would_have(count, share, named, data):
    mix = Mix(tuple(map(read_words, ["wood", "felt", "dim light"][:named])), share)
    dealt = dict(mix.deal(range(count), {}, []))
    assert abs(sum(each.original for each in dealt.values()) - share * count) < 1
    assert not named or np.ptp([list(dealt.values()).count(each) for each in mix.named]) <= 1
    done = {seed: dealt[seed] for seed in data.draw(st.sets(st.sampled_from(range(count))))}
    assert done | dict(mix.deal([seed for seed in dealt if seed not in done], done, [])) == dealt


def test_a_dataset_in_the_original_look_is_caught_up():
    felt = read_words("felt")
    dealt = dict(Mix((felt,)).deal(range(4, 8), dict.fromkeys(range(4), ORIGINAL), []))
    assert list(dealt.values()) == [felt] * 4
