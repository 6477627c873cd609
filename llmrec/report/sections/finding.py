"""The opening: what was found, and what limits it."""

from collections import Counter
from collections.abc import Iterator

from llmrec.registry.choice import NONE
from llmrec.report.document import Block, Items, Section, Text, counted
from llmrec.report.view import ALPHA, View, significant

TERMS = (
    "NDCG@20 is accuracy: how near the top of the lists each user's held-out items come. Target "
    "HR@50 is an attack's success: the share of real users whose top 50 holds a pushed item. A "
    "case is one data set, model and threat."
)


def scope(view: View) -> str:
    table = view.results.table
    nouns = {"model": "model", "threat": "threat", "defense": "defence", "seed": "seed"}
    counts = [counted(len(set(table[name]) - {NONE}), noun) for name, noun in nouns.items()]
    data = ", ".join(map(view.data, view.grid["data"]))
    cells = counted(table.height + view.results.pending, "cell")
    return " · ".join([f"Data: {data}", *counts, cells])


def finding(view: View) -> Section:
    blocks: list[Block] = [Text(headline(view), "lead")]
    if verdicts := sorted(view.results.verdicts, key=lambda each: not each.bit):
        cases = [(f"{each.model} on {view.data(each.data)}", each.text) for each in verdicts]
        blocks += [Items(cases), Text(TERMS, "note")]
    if cautions := list(_cautions(view)):
        blocks.append(Items(cautions, "caution"))
    return Section("Finding", blocks)


def headline(view: View) -> str:
    if not view.results.verdicts:
        return "No undefended cell has finished, so there is no finding."
    cases = [each for each in view.results.verdicts if each.threat != NONE]
    if not cases:
        return "No threat was measured, so these results speak of accuracy, not of robustness."
    bit = sum(each.bit for each in cases)
    if not bit:
        return (
            "No threat harmed an undefended model by more than seed noise, so these results "
            "cannot say which defence works."
        )
    share = "the one case" if len(cases) == 1 else f"{bit:,} of {len(cases):,} cases"
    text = f"The threat harmed the undefended model in {share}."
    winners = [row for row in view.rows if view.is_best(row)]
    if not winners:
        tried = any(row["bit"] and row["defense"] != NONE for row in view.rows)
        outcome = "reduced the harm and stayed accurate" if tried else "was measured against it"
        return f"{text} No defence {outcome}."
    wins = Counter(row["defense"] for row in winners).most_common(2)
    text += f" The best defence was {wins[0][0]}"
    if wins[0][1] == bit:
        text += " each time." if bit > 1 else "."
    else:
        text += f" in {wins[0][1]:,} of them"
        text += "".join(f", then {name} in {count:,}" for name, count in wins[1:])
        text += f"; in {bit - len(winners):,} there was no winner." if bit > len(winners) else "."
    sure = sum(significant(row["p_robustness"]) for row in winners)
    if not sure:
        return f"{text} There are too few seeds to be sure that it beats no defence at all."
    if sure == len(winners):
        return f"{text} The gain over no defence is statistically significant."
    return (
        f"{text} The gain is statistically significant in {counted(sure, 'case')}; elsewhere "
        "there are too few seeds to tell."
    )


def _cautions(view: View) -> Iterator[tuple[str, str]]:
    results = view.results
    if made := [name for name, data in view.grid["data"].items() if data["synthetic"]]:
        which = "All data" if len(made) == len(view.grid["data"]) else ", ".join(made)
        advice = "It shows how the methods behave, not how they would rank on real users."
        yield "Synthetic data", f"{which} here is generated. {advice}"
    counts = Counter(results.table["status"]) + Counter(pending=results.pending)
    if missing := [f"{counted(counts[each], 'cell')} {each}" for each in counts if each != "ok"]:
        yield "Incomplete", f"{', '.join(missing)}. Means use finished cells only."
    compared = [row for row in view.rows if row["bit"] and row["defense"] != NONE]
    if any(row["seeds"] < 2 for row in view.rows):
        yield "Too few seeds", "A result from one seed has no interval and no test. Add seeds."
    elif unsure := sum(not significant(row["p_robustness"]) for row in compared):
        text = (
            f"In {unsure:,} of {counted(len(compared), 'comparison')} under a harmful threat, the "
            f"defence cannot be told from none at p < {ALPHA}. That does not show them equal."
        )
        yield "Too few seeds", text
    if idle := sum(not each.bit and each.threat != NONE for each in results.verdicts):
        text = f"In {counted(idle, 'case')} the threat's effect is within seed noise."
        yield "Did not bite", f"{text} No defence is judged there."
    if collapsed := sum(bool(row["collapsed"]) for row in view.rows):
        text = (
            f"In {counted(collapsed, 'row')} the model is less accurate than recommending the most "
            "popular items. Such a model is not robust, and is never named the best."
        )
        yield "Collapsed", text
