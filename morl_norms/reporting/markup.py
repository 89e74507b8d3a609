"""Pieces of HTML. Text is escaped where it enters, so what these functions return can be nested freely."""

from base64 import b64encode
from html import escape

from morl_norms.reporting.plots.canvas import Drawing, rendered


def text(tag: str, content: str, **attributes: object) -> str:
    return element(tag, escape(content), **attributes)


def element(tag: str, *markup: str, **attributes: object) -> str:
    """``class_`` stands for ``class``, and ``data_x`` for ``data-x``."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items()
    )
    return f"<{tag}{listed}>" + ("" if tag in ("img", "input", "meta") else f"{''.join(markup)}</{tag}>")


def picture(drawing: Drawing, description: str, *, crop: bool = True) -> str:
    """As an image, an SVG can run no script and shares no names with the page."""
    data = b64encode(rendered(drawing, "svg", crop=crop)).decode()
    return element("img", src=f"data:image/svg+xml;base64,{data}", alt=description)


def folded(title: str, *markup: str) -> str:
    return element("details", text("summary", title), *markup)


def side_by_side(*markup: str) -> str:
    return element("div", *(element("div", each) for each in markup), class_="columns")
