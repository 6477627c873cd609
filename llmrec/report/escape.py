"""Text that stays text, in each format."""

import html
import re

_MARKDOWN = re.compile(r"[\\`*_\[\]|$~#]|@(?!\d)|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {
        **{each: f"\\{each}" for each in "#$%&_"},
        **{each: f"{{{each}}}" for each in "[]*"},  # after \\ or \item they would be arguments
        "\\": r"\textbackslash{}",
        "{": r"\textbraceleft{}",
        "}": r"\textbraceright{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
        "\N{MINUS SIGN}": "$-$",
        "\N{MULTIPLICATION SIGN}": r"$\times$",
        "·": r"$\cdot$",
        "Δ": r"$\Delta$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
    }
)
_LIGATURE = re.compile(r"([-,'])(?=\1)")
#: Where a long METHOD or id may break.
_JOINT = re.compile(r"[:,+](?=[^\W\d])|\w{12}(?=\w{4})")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")


def visible(text: str) -> str:
    """Spell out line breaks, control characters and those that reorder text."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def for_html(text: str) -> str:
    return html.escape(visible(text))


def for_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", html.escape(visible(text), quote=False))


def for_bibtex(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", visible(text).translate(_LATEX))


def for_latex(text: str) -> str:
    r"""pdfLaTeX stops at a character that it lacks, so the template's ``\unichar`` checks each."""
    pieces = _JOINT.sub("\\g<0>\n", visible(text)).split("\n")
    escaped = r"\allowbreak{}".join(map(for_bibtex, pieces))
    return _BEYOND_ASCII.sub(
        lambda found: rf"\unichar{{{ord(found[0]):04X}}}{{{found[0]}}}", escaped
    )
