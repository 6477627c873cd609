"""What a wizard knows of its steps."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from textual.containers import Vertical

from llmrec.lab.requests import Request

if TYPE_CHECKING:
    from llmrec.tui.screens.wizard import Wizard


@dataclass
class Draft:
    """The request so far."""

    kind: type[Request]
    values: dict[str, Any] = field(default_factory=dict)
    #: Whether the data could be read as a log. What ``certify`` takes need not be one.
    is_log: bool = False


class Step(Vertical):
    def __init__(self, title: str, meaning: str, draft: Draft) -> None:
        super().__init__()
        self.title, self.meaning, self.draft = title, meaning, draft

    @property
    def page(self) -> Wizard:
        return cast("Wizard", self.screen)

    async def enter(self) -> None:
        """Show what the earlier steps have made of the draft, and take the focus."""

    async def leave(self) -> None:
        """Put its part in the draft, or raise ``LlmrecError`` and keep what was typed."""
