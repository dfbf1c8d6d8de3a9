"""Colours and type. The hues are Okabe and Ito's and Paul Tol's, which the colour-blind can tell apart."""

from importlib.resources import files

from bokeh.palettes import interp_palette

INK, MUTED, GREY, FAINT, RULE, BLANK = "#1c2333", "#5b6577", "#8a93a3", "#a9b1bf", "#e3e7ee", "#f1f3f7"
H_O, H_T, PLV, CIPLV = "#2f9c8a", "#332288", INK, "#8f86c9"
ALERT, GAP = "#d55e00", "#e6b800"
CLUSTERS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#882255", "#999933")
NO_PHASE = "#c3c9d4"
# Lightness falls steadily, so it reads in grey too.
RAMP = interp_palette(("#fafbfd", "#d5dcf0", "#9aa5d8", "#5f5aab", "#231560"), 100)

FONT = "Inter, system-ui, sans-serif"
# In rem, so that the plots' text grows with the page on a large screen.
LARGE_TEXT, TEXT, SMALL_TEXT, TINY_TEXT = 0.8, 0.72, 0.62, 0.54

CSS = (files(__package__) / "style.css").read_text(encoding="utf-8")
TEMPLATE = f"""
{{% block postamble %}}
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>
  /* As a length, it reaches Bokeh in pixels, which it needs to make room for an axis. */
  @property --bk-major-label-text-font-size {{ syntax: "<length>"; inherits: true; initial-value: 11px; }}
  html {{ font: clamp(15px, min(1.07vw, 1.9vh), 48px) {FONT}; background: {BLANK}; }}
  body {{ --bk-major-label-text-font-size: {TEXT}rem; }}
</style>
{{% endblock %}}
"""
