"""The panels, on Bokeh, and the two pages made of them: the live dashboard and the still report."""

from streamopn.model.errors import require

require("bokeh", "view")
