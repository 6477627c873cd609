"""The adaptive attack: a search over families and settings against the defended system itself."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from llmrec.data import Dataset
from llmrec.errors import IncompatibleError
from llmrec.redteaming.bench import Bench, Result, Trial, with_settings
from llmrec.registry.catalogue import methods
from llmrec.registry.choice import Choice, Part, choose
from llmrec.registry.declaration import Search
from llmrec.registry.needs import check_needs
from llmrec.seeds import stream
from llmrec.threats.injection import BLURS, Injection
from llmrec.training.tuning import search_space

#: These go first, so that a search that is cut short has tried them.
LIKELIEST = ("bandwagon:popular=1", "direction", "clear", "dp", "segment", "revadv", "power-item")
#: How many of the best are varied, and how many fixed and varied attacks meet the further seeds.
PARENTS = FINALISTS = 3
#: Variants are proposed this many at a time, whatever the number of workers.
BROOD = 4


class Strongest(NamedTuple):
    attack: Choice
    #: The best of the attacks that were not varied, best first.
    fixed: list[Choice]


def usual_attacks(data: Dataset, model: Choice) -> list[Choice]:
    """Every attack with fake users that pushes, needs no language model, and suits the data."""
    names = [e["name"] for e in methods() if e["kind"] == "threat" and e["family"] != "llm"]
    found = []
    for choice in (choose(text, "threat") for text in dict.fromkeys([*LIKELIEST, *names])):
        attack = choice.parts[0].create()
        if isinstance(attack, Injection) and attack.config.goal == "push":
            try:
                check_needs(data, choice.parts, model)
                found.append(choice)
            except IncompatibleError:
                continue
    return found


def vary(attack: Choice, rated: bool, rng: np.random.Generator) -> Choice:
    """Redraw one setting. The attack's own are likelier than those that all attacks have."""
    (part,) = attack.parts
    space = {
        name: search
        for name, search in search_space(Part(part.method, {})).items()
        if rated or name not in BLURS
    }
    odds = np.array(
        [0.3 if n in BLURS else 1 if n in Injection.Config.model_fields else 2 for n in space]
    )
    name = str(rng.choice(list(space), p=odds / odds.sum()))
    whole = part.method.Config.model_fields[name].annotation is int
    return with_settings(attack, {name: _draw(space[name], whole, rng)})


def _draw(search: Search, whole: bool, rng: np.random.Generator) -> Any:
    ends = [math.log(end) if search.log else end for end in (search.low, search.high)]
    value = rng.uniform(ends[0], ends[1])
    value = math.exp(value) if search.log else value
    return round(value) if whole else float(f"{value:.2g}")


def strength(results: Sequence[Result]) -> tuple[float, float]:
    """Where no list holds the target, its climb still tells attacks apart."""
    return float(np.mean([r.exposure for r in results])), float(np.mean([r.climb for r in results]))


def strongest(
    bench: Bench,
    defense: Choice,
    attacks: Sequence[Choice],
    fakes: int,
    trials: int,
    seeds: Sequence[int],
    clock: Callable[[float], float],
) -> Strongest | None:
    """Try each attack, then ``trials`` variants of the best, and choose among the finalists.

    One seed flatters whichever variant was lucky, so a variant must beat the best fixed attack on
    the other seeds too. ``clock`` gives the time at which a share of the allowance has passed.
    """

    def on_first_seed(choices: Sequence[Choice], until: float) -> dict[Choice, Result]:
        found = bench.measure(defense, (Trial(each, fakes, seeds[0]) for each in choices), until)
        return {trial.attack: result for trial, result in found.items()}

    def best(results: dict[Choice, Result], count: int) -> list[Choice]:
        return sorted(results, key=lambda each: strength([results[each]]), reverse=True)[:count]

    fixed, varied = on_first_seed(attacks, clock(0.5)), dict[Choice, Result]()
    if not fixed:
        return None
    rng, rated = stream(seeds[0], "variants"), "ratings" in bench.data.offers
    for done in range(0, trials, BROOD):
        known = fixed | varied
        parents = best(known, PARENTS)
        picks = (parents[max(0, n - 1) % len(parents)] for n in range(min(BROOD, trials - done)))
        for choice, result in on_first_seed(
            [vary(each, rated, rng) for each in picks], clock(0.75)
        ).items():
            if result not in known.values():
                varied[choice] = known[choice] = result
            elif choice not in known and not choice.parts[0].settings.keys().isdisjoint(BLURS):
                rated = False  # blurring changed nothing, so this system does not read ratings

    finalists = [*best(fixed, FINALISTS), *best(varied, FINALISTS)]
    found = bench.measure(
        defense, (Trial(c, fakes, seed) for seed in seeds for c in finalists), clock(1)
    )
    met = [s for s in seeds if all(Trial(c, fakes, s) in found for c in finalists)]
    records = {c: [found[Trial(c, fakes, seed)] for seed in met] for c in finalists}
    ranked = sorted(
        (c for c in finalists if c in fixed), key=lambda c: strength(records[c]), reverse=True
    )
    # Each was picked for its first seed, so only the others can tell them apart.
    winner = max([ranked[0], *finalists], key=lambda c: strength(records[c][1:] or records[c]))
    beats = strength(records[winner]) > strength(records[ranked[0]])
    return Strongest(winner if beats else ranked[0], ranked)
