"""The colours of all plots. ``canvas`` says how a page turns the neutral ones dark."""

# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes and dashes repeat what they say.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
TEXT, GREY, GRID, BACKGROUND = "#222222", "#7d828c", "#e6e6e6", "#ffffff"
DARK = {TEXT: "#e6e6e6", GREY: "#9aa0ab", GRID: "#363b44", BACKGROUND: "#16181d"}
"""Each neutral colour's counterpart on a dark page. Replace them all in one pass."""
