import shlex
from pathlib import Path

import polars as pl
import psutil

import llmrec
from llmrec.lab import requests
from llmrec.tui.widgets.sheet import Sheet

PLUGIN = """
    import time, pydantic

    @llmrec.register("moody")
    class Moody(llmrec.Defense):
        '''Fails or waits when it is told to.'''

        class Config(llmrec.MethodConfig):
            temper: int = pydantic.Field(0, le=2, description="1 fails, and 2 waits.")

        def edit_data(self, data, context):
            if self.config.temper == 1:
                raise RuntimeError("[bold]sulking")
            return data

        def end_epoch(self, trainer):
            while self.config.temper == 2 and trainer.epoch > 10 and os.path.exists("hold"):
                time.sleep(0.05)
"""


def test_the_demonstration_is_one_key_away(drive, monkeypatch):
    quick = {"models": ["item-knn"], "threats": ["bandwagon:size=[0.02,0.1]"], "seeds": 1}
    monkeypatch.setattr(requests, "DEMONSTRATION", quick | {"workers": 1})

    async def story(user):
        await user.snapshot("home")
        await user.press("enter")
        await user.sees("the accuracy, is")
        results = llmrec.open_results("runs/demonstration")
        assert f"{results.summary['ndcg@20'][1]:.4f}" in user.text
        await user.sees(results.verdicts[0].text[:40])
        await user.press("s", "s", "s")
        shown = user.app.screen.query_one("#summary", Sheet).frame["ndcg@20"]
        assert shown.is_sorted(descending=True)
        await user.click("#summary", offset=(4, 0))
        await user.press("down", "2")
        await user.sees("Up: ")
        await user.press("end")
        await user.sees("Exposure against budget.*Across: Fake accounts")
        await user.press("3")
        await user.sees("Number 1 of 1,400 users")
        await user.press("n")
        await user.sees("Number 2 of")
        await user.press("4")
        await user.sees("Finding")
        await user.press("e")
        await user.sees("The report is runs/demonstration/report.html")
        assert "Robustness report" in Path("runs/demonstration/report.html").read_text()
        await user.press("f1")
        await user.sees("Export report.*NDCG@20 Accuracy")
        await user.press("escape", "ctrl+t", "escape", "7")
        assert user.app.theme == "textual-light"
        await user.sees("Experiment finished runs/demonstration")
        await user.press("enter")
        await user.sees("the accuracy, is")

    drive(story)


def test_a_guided_experiment_from_a_bad_file_to_a_failed_cell(drive, plugin, shop, cli):
    shop.to_frame().select(who="user", what="item").write_csv("log.csv")
    marked = pl.format("[red]{}[/blue]\x1b[2J", "item")
    shop.side.items.select("item", title=marked).write_csv("titles.csv")

    async def story(user):
        await user.press("2")
        await user.sees("1,400 users")
        await user.fills("source", "lgo.csv")
        await user.press("ctrl+n")
        await user.sees(r"\[Data\].*Data lgo.csv.*Error: There is no file.*Did you mean log.csv")
        await user.fills("source", "log.csv")
        await user.press("enter")
        await user.sees("no column that is plainly the user")
        await user.snapshot("data")
        for name, text in {
            "user_column": "who",
            "item_column": "what",
            "items": "titles.csv",
        }.items():
            await user.fills(name, text)
        await user.goes_to("Model")

        await user.sees("- sasrec|- bert4rec|mf: Matrix")
        await user.fills("dim", "0")
        await user.sees("Error: mf: dim=0 is not allowed")
        await user.press("ctrl+n")
        await user.sees(r"\[Model\].*Chosen mf:dim=0")
        await user.fills("dim", "8")
        await user.fills("epochs", "10")
        await user.fills("typed", "nonesuch")
        await user.sees("There is no model 'nonesuch'")
        await user.fills("typed", "")
        await user.goes_to("Threats")

        await user.sees("- average")
        await user.press("up")
        await user.sees("Cannot run here: average needs a rating column")
        await user.snapshot("threats")
        await user.press("down")
        await user.sees("bandwagon: Fakes")
        await user.fills("size", "0.2")
        await user.goes_to("Defences")

        await user.sees("apr")
        choices = user.app.focused
        choices.highlighted = choices.get_option_index("moody")
        await user.sees("moody: Fails or waits")
        await user.fills("temper", "3")
        await user.sees("temper=3 is not allowed")
        await user.fills("temper", "1")
        await user.fills("typed", "moody")
        await user.goes_to("Review")

        for name, text in {"seeds": "1", "workers": "1", "out": "mine"}.items():
            await user.fills(name, text)
        await user.press("ctrl+y", "ctrl+s")
        await user.sees("Saved as mine/spec.toml")
        await user.press("ctrl+n")
        await user.sees("the accuracy, is.*2 failed: RuntimeError..\\[bold\\]sulking")
        await user.snapshot("results")
        await user.press("down", "enter")
        await user.sees(r"Clean +Attacked +Defended.*★ \[red\]")
        assert "\x1b" not in user.text
        assert "[/blue]\\x1b[2J" in user.text

        for words in (
            shlex.split(user.app.clipboard)[1:],
            ["run", "mine/spec.toml", "--out", "mine"],
        ):
            assert "4 done, 2 to do" in cli(*words, "--dry-run").stdout
        await user.press("escape", "escape", "escape")
        await user.sees(r"\[Threats\].*Chosen bandwagon:size=0.2")

    drive(story, [plugin(PLUGIN).name])


def test_cancelling_and_quitting_leave_no_worker_and_lose_no_cell(drive, plugin, monkeypatch):
    quick = {"models": ["mf:dim=4,epochs=15"], "defenses": ["moody", "moody:temper=2"]}
    monkeypatch.setattr(requests, "DEMONSTRATION", quick | {"seeds": 1, "workers": 2})
    (hold := Path("hold")).touch()
    before, seen = set(psutil.Process().children(recursive=True)), set()

    def alive():
        return [p for p in seen if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]

    async def cancelled(user):
        await user.press("enter")
        await user.sees("1 of 3 cells done.*✓ done none moody.*» running.*By epoch: .*temper=2")
        await user.sees("[\u2801-\u28ff].*Log")
        seen.update(set(psutil.Process().children(recursive=True)) - before)
        assert len(seen) >= 3
        await user.press("v")
        await user.sees("2 cells have not run yet")
        await user.press("escape", "c")
        await user.sees("Cancelled")
        await user.until(lambda: len(alive()) <= 1)
        await user.press("r")
        await user.sees("1 of 3 cells done · 00:.. so far.*» running")
        seen.update(set(psutil.Process().children(recursive=True)) - before)
        await user.press("ctrl+q")

    async def resumed(user):
        await user.until(lambda: not alive())
        await user.press("7")
        await user.sees("Experiment stopped")
        await user.press("enter")
        await user.sees("the accuracy, is")

    drive(cancelled, [plugin(PLUGIN)], (160, 50))
    (first,) = llmrec.open_results("runs/demonstration").table["fit_seconds"]
    hold.unlink()
    drive(resumed, [plugin(PLUGIN)])
    table = llmrec.open_results("runs/demonstration").table
    assert table["status"].to_list() == ["ok"] * 3
    assert table.filter(defense="moody")["fit_seconds"].item() == first
