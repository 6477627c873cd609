import json
import subprocess
import sys
from pathlib import Path

import polars as pl

import llmrec


def test_an_audit_is_reviewed_marked_and_run_again(drive):
    made = llmrec.attack("synthetic", "bandwagon:size=0.03,targets=2")
    hostile = pl.format("=[b]{}\x1b[0m", "user")
    made.interactions.with_columns(user=hostile).write_csv("log.csv")

    async def story(user):
        await user.press("3")
        await user.sees("1,400 users")
        await user.fills("source", "log.csv")
        await user.goes_to("Detector")
        await user.sees("auto: Finds campaigns")
        await user.fills("model", "./absent")
        await user.fills("typed", "semantic")
        await user.press("ctrl+n")
        await user.sees("Error: semantic needs item titles")
        await user.fills("typed", "auto")
        await user.goes_to("Review")
        await user.fills("out", "audit")
        await user.press("ctrl+n")
        await user.sees(f"found 1 campaign.*Evidence.*{made.targets['item'][0]}")
        await user.press("enter")
        await user.sees(r"=\[b\]u\d+\\x1b\[0m \(1 of 42\): One of 42 accounts.*★ target")
        await user.snapshot("accounts")
        first, second = pl.read_parquet("audit/users.parquet")["user"][:2]
        await user.press("f", "g", "f", "up", "u")
        assert pl.read_csv("audit/marks.csv").rows() == [(f"'{first}", 1), (f"'{second}", 0)]
        await user.press("r")
        await user.sees("flagged 41 of")
        assert pl.read_parquet("audit/users.parquet").filter("flagged", user=second).is_empty()
        await user.press("slash", *second[4:10], "enter")
        await user.sees("genuine.*Labelled genuine")

    drive(story)


def test_a_missing_model_is_a_message_and_nothing_typed_is_lost(drive):
    async def story(user):
        await user.press("3")
        await user.sees("1,400 users")
        await user.goes_to("Detector")
        await user.fills("typed", "semantic:model=./absent")
        await user.goes_to("Review")
        await user.press("ctrl+n")
        await user.sees("Error: There is no folder ./absent")
        await user.press("escape")
        await user.sees("--method semantic:model=./absent")

    drive(story)


def test_a_red_team_and_a_certificate(drive, shop):
    shop.to_frame().write_csv("log.csv")

    async def story(user):
        await user.press("4")
        await user.sees("1,400 users")
        await user.fills("source", "log.csv")
        await user.goes_to("Model")
        await user.fills("typed", "popularity")
        await user.goes_to("Defences")
        await user.goes_to("Review")
        await user.fills("share", "2")
        await user.sees("Error: share cannot be '2'")
        for name, text in {"share": "", "minutes": "0", "out": "red"}.items():
            await user.fills(name, text)
        await user.snapshot("review")
        await user.press("ctrl+n")
        await user.sees("Broken means.*nothing was measured.*Not a guarantee")

        await user.app.action_start("certify")
        await user.sees("1,400 users")
        await user.fills("source", "log.csv")
        await user.goes_to("Proof")
        await user.goes_to("Review")
        for name, text in {"model": "fm:dim=4,epochs=5", "budget": "1", "out": "proof"}.items():
            await user.fills(name, text)
        await user.press("ctrl+n")
        await user.sees("Assumed")
        await user.sees(json.loads(Path("proof/certificate.json").read_text())["finding"][:50])
        verdicts = pl.read_csv("proof/verdicts.csv")
        place = verdicts["verdict"].index_of("not robust")
        await user.press("2", *["down"] * place)
        await user.sees(f"counter example: {verdicts['counter_example'][place][:16]}")

        Path("red/trials.csv").unlink()
        await user.app.action_start("past")
        await user.sees("Certify finished proof.*Red team finished red")
        await user.press("down", "enter")
        await user.sees("Error: The results in red are incomplete")

    drive(story)


def test_the_catalogue_is_searched_from_the_palette(drive):
    async def story(user):
        await user.press("ctrl+p", *"browse")
        await user.sees("Browse the methods")
        await user.press("enter")
        await user.sees("Against attacks: fraudster")
        await user.press(*"chua sigir")
        await user.sees("Methods: . of.*Fidelity checked.*Source He, He, Du, Chua")
        await user.snapshot("catalogue")

    drive(story)


def test_the_first_screen_needs_no_polars_and_none_needs_pytorch(cli):
    code = (
        "import sys, llmrec.tui.app; assert not {'polars', 'numpy'} & set(sys.modules);"
        "import llmrec.tui.routes; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert "needs a terminal" in cli("tui").stderr
