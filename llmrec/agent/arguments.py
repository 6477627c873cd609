"""Each tool's arguments. A class's docstring is the tool's description."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from llmrec.lab.requests import Audit, Certify, Experiment, RedTeam, Request
from llmrec.registry.catalogue import Kind

#: For each argument that holds METHODs, their kind.
KINDS: dict[str, Kind] = {"model": "model", "models": "model", "impact": "model"}
KINDS |= {"threats": "threat", "defense": "defense", "defenses": "defense", "method": "defense"}
#: Arguments that name data.
SOURCES = ("data", "clean", "perturbed")
_DATA = "The name of some data."
_RESULT = "The name of a result. Default: the latest."


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class InspectData(Arguments):
    """Count the users, items and interactions of some data, and see what else it has."""

    data: str = Field(description=_DATA)


class ListMethods(Arguments):
    """List the available recommender models, threats and defences, by family."""

    kind: Literal["model", "threat", "defense"] | None = None


class ExplainMethod(Arguments):
    """Look up one model, threat or defence: what it does, its paper, its needs and its settings."""

    name: str


class ReadResults(Arguments):
    """Read the findings of work that has already been done."""

    result: str | None = Field(None, description=_RESULT)


class ExplainAccount(Arguments):
    """After an audit: one account's score, the reason for it, and its history."""

    user: str = Field(description="The account's id.")
    result: str | None = Field(None, description=_RESULT)


class CompareLists(Arguments):
    """Measure how alike two files of recommendation lists are: top output, RBO and Jaccard."""

    clean: str = Field(description=_DATA)
    perturbed: str = Field(description=_DATA)


class WriteReport(Arguments):
    """Write a result's HTML report, and give its path."""

    result: str | None = Field(None, description=_RESULT)


class CancelJob(Arguments):
    """Stop a running job. What it has finished is kept."""

    job: str | None = Field(None, description="Default: the latest.")


class JobStatus(CancelJob):
    """See how far a job is, and get its findings once it has finished."""

    wait: float = Field(0, ge=0, le=3600, description="The most seconds to wait for its end.")


def _work(kind: type[Request], description: str, names: str) -> type[Arguments]:
    """Those of a request's fields that name no file."""
    own = kind.model_fields
    fields: dict[str, Any] = {"data": (str, Field(description=_DATA))}
    fields |= {name: (own[name].annotation, own[name]) for name in names.split()}
    fields["background"] = bool, Field(False, description="Return at once, with a job's name.")
    return create_model(kind.__name__, __base__=Arguments, __doc__=description, **fields)


#: The tools that start a job.
WORK: dict[str, type[Request]] = {"run_experiment": Experiment, "audit_log": Audit}
WORK |= {"red_team": RedTeam, "certify": Certify}
TOOLS: dict[str, type[Arguments]] = {
    "inspect_data": InspectData,
    "list_methods": ListMethods,
    "explain_method": ExplainMethod,
    "audit_log": _work(
        Audit,
        "Detect fake accounts in a log: whether it is under attack, by whom, and on which items.",
        "method impact",
    ),
    "explain_account": ExplainAccount,
    "run_experiment": _work(
        Experiment,
        "Simulate threats on models, and measure accuracy, the harm and which defence works.",
        "models threats defenses seeds",
    ),
    "red_team": _work(
        RedTeam,
        "Search for the fewest fake accounts that push an item into a model's lists.",
        "model threats defenses target share minutes",
    ),
    "certify": _work(
        Certify,
        "Prove a certified accuracy against a budget of changed features, or of fake users.",
        "budget defense model mutable target",
    ),
    "read_results": ReadResults,
    "write_report": WriteReport,
    "compare_lists": CompareLists,
    "job_status": JobStatus,
    "cancel_job": CancelJob,
}
