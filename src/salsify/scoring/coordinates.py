"""The coordinates behind `coord_obs_pred`. Importing this module imports plotnine."""

from typing import Any

from plotnine import coord_cartesian, coord_fixed
from plotnine.iapi import panel_view
from plotnine.scales.scale_continuous import scale_continuous

from salsify.core.errors import ArgumentError


class SharedRange(coord_fixed):
    """Each axis covers the values of both."""

    def setup_panel_params(self, scale_x: Any, scale_y: Any) -> panel_view:
        if not all(isinstance(scale, scale_continuous) for scale in (scale_x, scale_y)):
            raise ArgumentError("coord_obs_pred() needs numbers on both axes.")
        ends = [end for scale in (scale_x, scale_y) for end in scale.inverse(scale.final_limits)]
        shared = min(ends), max(ends)
        panel = coord_cartesian(self.limits.x or shared, self.limits.y or shared, self.expand)
        return panel.setup_panel_params(scale_x, scale_y)
