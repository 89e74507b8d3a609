"""Run each notebook, and show it with its outputs as a page. An error in a cell fails the build."""

import os
import tempfile
from functools import cache
from html import escape

import nbformat
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from traitlets.config import Config


class _Notebook(File):
    def is_documentation_page(self) -> bool:
        return True


def on_files(files: Files, config: MkDocsConfig) -> None:
    for file in [each for each in files if each.src_uri.endswith(".ipynb")]:
        files.remove(file)
        files.append(_Notebook(file.src_uri, file.src_dir, config.site_dir, config.use_directory_urls))


def on_page_read_source(page: Page, **_: object) -> str | None:
    if not isinstance(page.file, _Notebook):
        return None
    try:
        return _as_markdown(page.file.content_string)
    except CellExecutionError as error:
        raise PluginError(f"{page.file.src_uri} failed: {error}") from None


@cache
def _as_markdown(source: str) -> str:
    notebook = nbformat.reads(source, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        # Where it can, the kernel listens on a file and not on a port.
        private = {"transport": "ipc", "ip": f"{folder}/kernel"} if os.name == "posix" else {}
        settings = {"config": Config(KernelManager=private), "resources": {"metadata": {"path": folder}}}
        NotebookClient(notebook, timeout=300, **settings).execute()
    parts = []
    for cell in notebook.cells:
        if cell.cell_type == "code":
            parts += [f"```python\n{cell.source}\n```", *map(_output, cell.outputs)]
        else:
            parts.append(cell.source)
    return "\n\n".join(parts)


def _output(output: nbformat.NotebookNode) -> str:
    data = output.get("data", {})
    text = data.get("text/plain") or output.get("text", "")
    if "image/png" in data:
        shown = f'<img src="data:image/png;base64,{data["image/png"].strip()}" alt="The plot from this cell">'
    elif "text/html" in data:
        shown = data["text/html"]
    elif output.get("name") == "stderr" or "Figure size" in text:
        raise PluginError(f"a notebook shows a warning, or a figure without its picture: {text}")
    else:
        shown = f"<pre><code>{escape(text)}</code></pre>"
    return f'<div class="output">{shown}</div>'
