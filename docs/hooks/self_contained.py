"""Fail the build if a page would load anything from another host. Links to other hosts are fine."""

import logging
import re

from mkdocs.structure.pages import Page

log = logging.getLogger("mkdocs.hooks.self_contained")

_REMOTE = re.compile(r"""<(?!a\s)\w+\s[^>]*?\b(?:src|srcset|href|data)=["']?((?:https?:)?//[^"'\s>]+)""")


def on_post_page(html: str, page: Page, **_: object) -> None:
    for address in _REMOTE.findall(html):
        log.warning("%s loads %s from another host.", page.file.src_uri, address)
