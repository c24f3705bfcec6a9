"""The plan with its controls."""

import numpy as np

from scanpaint.edits import Shape, heading, plan_lines
from scanpaint.raster import GROUND_CEILING
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.shading import ColourBy, choices
from scanpaint_app.ui.widgets import STRETCH, DropDown, Pane, column, icon_button, row
from scanpaint_app.views.overlays import LimitsBar, MeasureBar
from scanpaint_app.views.plan_image import PlanStyle
from scanpaint_app.views.plan_view import PlanView

_SCAN_MODES = ColourBy.REFLECTANCE, ColourBy.INTENSITY, ColourBy.HEIGHT, ColourBy.MATERIAL
_CEILINGS = {"Everything": np.inf, "Below 3 m": 3.0, "Ground only": GROUND_CEILING}


class PlanPane(Pane):
    def __init__(self, toolbox: Toolbox) -> None:
        self.view = view = PlanView(toolbox)
        self.colour_by = DropDown(choices(*_SCAN_MODES), "What the plan's colours show")
        self.colour_by.setSizeAdjustPolicy(DropDown.SizeAdjustPolicy.AdjustToContents)
        self.ceiling = DropDown(_CEILINGS, "Leave out what is higher above the ground, to look under the trees")
        self.adjust = icon_button("contrast-box", "Adjust the limits of the colour scale")
        self.turn = icon_button("compass-outline", "Turn the plan along the road, or along the selected line")
        centre = icon_button("camera-outline", "Go to the camera", view.centre_on_camera)
        fit = icon_button("fit-to-screen-outline", "Fit", view.fit)
        super().__init__("Plan", view, self.colour_by, self.ceiling, self.adjust, self.turn, centre, fit)
        self.measures = MeasureBar(toolbox)
        self.grey_limits = LimitsBar((0, 1), most=1)
        self.height_limits = LimitsBar((0, 5), most=100, suffix=" m", power=3)
        view.setLayout(column(self.grey_limits, self.height_limits, STRETCH, row(STRETCH, self.measures)))
        self._document = toolbox.document
        self._aids = toolbox.aids
        for signal in (self.colour_by.picked, self.ceiling.picked, self.adjust.toggled):
            signal.connect(self._restyle)
        for bar in (self.grey_limits, self.height_limits):
            bar.changed.connect(self._restyle)
        self._document.prepared.connect(self._offer_modes)
        self.turn.clicked.connect(lambda is_on: self._aids.turn_to(self._along_the_road() if is_on else 0))
        self._aids.turned.connect(lambda: self.turn.setChecked(bool(self._aids.turn)))

    def _offer_modes(self) -> None:
        """Offer what this cloud and model can show. Only a model that colours points can colour the plan."""
        modes = list(_SCAN_MODES)
        modes += [ColourBy.GENERATED] * self._document.generator.colours_points
        modes += [ColourBy.ORIGINAL] * (self._document.scene.rgb is not None)
        chosen = self.colour_by.value
        self.colour_by.offer(choices(*modes))
        self.colour_by.show_value(chosen if chosen in modes else modes[0])
        self._restyle()

    def _restyle(self) -> None:
        by = self.colour_by.value
        bar = self.height_limits if by is ColourBy.HEIGHT else self.grey_limits
        self.adjust.setEnabled(by in (ColourBy.REFLECTANCE, ColourBy.INTENSITY, ColourBy.HEIGHT))
        for one in (self.grey_limits, self.height_limits):
            one.setVisible(one is bar and self.adjust.isEnabled() and self.adjust.isChecked())
        self.view.show_as(PlanStyle(by, bar.limits), self.ceiling.value)

    def _along_the_road(self) -> float:
        """The direction of the selected line, or else the one that the camera looks in."""
        edit = self._document.selected_edit
        if edit and edit.shape == Shape.LINE:
            return heading(*plan_lines(edit, self._document.scene.frame)[0][[0, -1]])
        return np.radians(90 - self._document.camera.angles[2])
