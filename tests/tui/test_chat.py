from pydantic_ai import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from llmrec.agent import models


def test_the_pane_asks_before_long_work_and_shows_the_table(drive, monkeypatch):
    parts = [
        ToolCallPart("red_team", {"data": "synthetic"}),
        ToolCallPart("inspect_data", {"data": "synthetic"}),
        TextPart("[bold]It has 1,400 users."),
    ]
    brain = models.Brain("script", FunctionModel(lambda *_: ModelResponse([parts.pop(0)])))
    monkeypatch.setattr(models, "connect", lambda *_: brain)
    monkeypatch.delenv("LLMREC_AGENT_MODEL", raising=False)

    async def story(user):
        await user.press("8")
        await user.fills("question", "How big is it?")
        await user.press("enter")
        await user.sees("Ask How big is it.*The agent needs a language model")
        await user.fills("model", "any")
        await user.press("enter", "enter", "enter", "enter")
        await user.sees("This may take minutes: llmrec redteam synthetic.*Go ahead")
        await user.press("n", "enter")
        await user.sees(
            r"did not agree.*\[bold\]It has 1,400 users.*Per user.*The transcript is in"
        )

    drive(story, size=(160, 50))
