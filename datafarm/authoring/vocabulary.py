"""The English that a request is understood in."""

from math import inf
from typing import NamedTuple

from datafarm.colours import COLOURS
from datafarm.geometry.shapes import ShapeKind
from datafarm.rig import Thing

PICK_VERBS = ("pick", "grab", "grasp", "take", "lift", "get")
PUT_VERBS = ("put", "place", "stack", "set", "drop", "move", "lay", "transfer", "deposit")
LIFT_VERBS = ("pick up", "lift up", "lift", "raise", "grab", "grasp")
CLOSE_VERBS = ("close", "shut")
CASES = dict.fromkeys(("laptop", "notebook", "computer"), "laptop") | {"case": "case", "box": "box", "book": "book"}
"""The words for what has a hinged lid, and what each means."""
CLOTHS = ("towel", "cloth", "napkin", "rag")
NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
BODY = ("arm", "hand", "gripper", "robot", "wrist", "elbow")
ONTO = ("on top of", "onto", "on to", "atop", "upon", "on")
INTO = ("inside of", "inside", "into", "in to", "in")
ARTICLES = ("the other", "another", "the", "an", "a", "one")

COLOUR_WORDS = {name: name for name in COLOURS} | {"gray": "grey", "violet": "purple", "navy": "blue"}


class Form(NamedTuple):
    """A shape whose height over its greatest width lies between two bounds."""

    kind: ShapeKind
    low: float = 0.0
    high: float = inf

    def fits(self, thing: Thing) -> bool:
        *widths, height = thing.shape.size_m
        return thing.shape.kind == self.kind and self.low <= height / max(widths) <= self.high


PLATE = Form("dish", high=0.3)
_SOLIDS = {
    ("block", "cube", "brick", "cuboid"): (Form("box"),),
    ("cylinder", "puck", "disc", "disk"): (Form("cylinder"),),
    ("ball", "sphere"): (Form("sphere"),),
}
_FORMS = _SOLIDS | {
    ("box",): (Form("box"),),
    ("can",): (Form("cylinder"), Form("rod", low=0.28)),
    ("pen", "marker", "pencil", "stick"): (Form("rod", high=0.25),),
    ("rod",): (Form("rod"),),
    ("plate", "saucer"): (PLATE, Form("cylinder", high=0.2)),
    ("bowl",): (Form("dish", 0.15, 0.9),),
    ("cup", "mug"): (Form("dish", low=0.5), Form("cup")),
    CLOTHS: (Form("cloth"),),
    ("dish", "container", "pot", "basket", "bin"): (Form("dish"),),
    ("thing", "object", "item", "one"): (Form("box"), Form("cylinder"), Form("sphere"), Form("dish"), Form("rod")),
}
NOUNS = {noun: forms for nouns, forms in _FORMS.items() for noun in nouns}
SOLID_NOUNS = frozenset(noun for nouns in _SOLIDS for noun in nouns)

NEVER_IN_A_NAME = frozenset(
    word
    for words in (
        " ".join(PICK_VERBS + PUT_VERBS + ONTO + INTO + ARTICLES).replace(" one", ""),
        "and or but then after before while until unless if when so that which with without by for from at as",
        "no not never nothing none neither nor except instead dont don t do is are it its them they itself",
        "under underneath below beneath over above behind beside besides between near next around against across",
        "through along toward towards off out outside up down away upside sideways upright aside apart together",
        "everything anything something",
        "all both each every any some several many few two three four five six seven eight nine ten twice again",
    )
    for word in words.split()
)
"""With one of these, a phrase is more than the name of one thing."""

PLACES = frozenset(
    word
    for words in (
        "left right front back side middle centre center corner edge end rim bottom position location spot area zone",
        "table desk floor ground surface air row line circle order half pile tower reverse motion here there",
    )
    for word in words.split()
)
"""A phrase that ends with one of these says where or how, and names no thing."""
