"""The built-in recipe with a file replaced, for tests of what the host does with bad ones."""

from textwrap import dedent

from datafarm.authoring.recipe import load_recipe

PICK_PLACE = load_recipe("pick_place")


def edited(scene="", expert="", judge=""):
    """Each text is added to the end of its file, so that its functions replace those of the same name."""
    added = {"scene.py": scene, "expert.py": expert, "judge.py": judge}
    return PICK_PLACE.but(sources={file: f"{PICK_PLACE.sources[file]}\n{dedent(added[file])}\n" for file in added})
