"""HTML pages from `assets/templates`, in which all text is escaped."""

import jinja2

from datafarm.records import ASSETS


def page(template: str, **values: object) -> str:
    loader = jinja2.FileSystemLoader(ASSETS / "templates")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return templates.get_template(template).render(values)
