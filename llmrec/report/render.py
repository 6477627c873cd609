"""A document through the template of one format."""

from collections.abc import Callable, Mapping
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from llmrec.report.document import Document


def render(
    template: str, escape: Callable[[str], str], document: Document, drawings: Mapping[str, str]
) -> str:
    """All that a template prints is escaped, unless it says ``safe``.

    The delimiters are ``<< >>`` and ``<% %>``, since LaTeX and CSS are full of braces.
    """

    @cache
    def finalize(value: object) -> str:
        return escape(str(value))

    environment = Environment(
        loader=PackageLoader("llmrec.report"),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if type(value) is Markup else finalize(value),
    )
    return environment.get_template(template).render(document=document, drawings=drawings)
