"""The spatial relations and their thresholds. Search imports this, so it stays free of numba."""

from enum import IntEnum, IntFlag

MIN_AREA = 0.001
"""Share of the photo from which an object is indexed."""
MAX_OBJECTS = 1000
CONTACT_GAP = 0.015
MAX_GAP = 0.125
"""Wider gaps are stored as this. Near needs gaps under D/4, and D cannot pass 0.36."""
LENGTH_UNIT = 1e-4
"""Gaps and distances are stored as whole numbers of this."""


class Relation(IntFlag):
    """The eleven relations of an ordered pair (a, b), as bits, and one that makes them reversible."""

    LEFT = 1
    RIGHT = 2
    ABOVE = 4
    BELOW = 8
    DISCONNECTED = 16
    PART_OF = 32
    COVERS = 64
    COVERED_BY = 128
    TOUCH = 256
    CONTAINS = 512
    """b is part of a. COVERED_BY is always set with it."""
    NEAR = 1024
    FAR = 2048


class Depth(IntEnum):
    """How far forward a concept usually stands. Nothing covers what is further forward than itself."""

    BACKDROP = 0
    SCENERY = 1
    THING = 2
