"""Fills in a template of pages/, as one file that needs no network."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from csi2pc_model.files import staged


def write_html(out: Path, template: str, **values: Any) -> None:
    pages = Environment(
        loader=PackageLoader(__package__, "pages"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = pages.get_template(template).render(**values)
    with staged(out, replace=True) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
