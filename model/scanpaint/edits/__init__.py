"""Edits. Each is a region and an effect, and a pure function of a place, so it holds from every viewpoint."""

from scanpaint.edits.apply import Replay, apply_edits, touched_by
from scanpaint.edits.coordinates import to_local
from scanpaint.edits.coverage import LEAST_REACH, centre_lines, covered_by
from scanpaint.edits.drafting import (
    RigidTransform,
    constrained,
    heading,
    nearest_line,
    offset,
    plan_lines,
    signed_distance,
    transformed,
    transforms_along,
)
from scanpaint.edits.draping import draped
from scanpaint.edits.edit import PAPER_THRESHOLD, PRESETS, Edit
from scanpaint.edits.effect import MATERIALS, Action, Channels, Effect
from scanpaint.edits.existing_markings import marking_at, marking_lines, markings_in, traced_markings
from scanpaint.edits.groups import groups_of, with_imported
from scanpaint.edits.index import EditIndex, snapped_to
from scanpaint.edits.markings import centre_line
from scanpaint.edits.objects import object_region
from scanpaint.edits.placing import fitted_in_depth, place_edits, reflectance_beside
from scanpaint.edits.region import Box, Pattern, Region, Shape, Target, patterns_for
from scanpaint.edits.removal import removed_points
from scanpaint.edits.symbols import SYMBOLS, Symbol, painted_rings
from scanpaint.edits.vehicles import vehicles_on_road
