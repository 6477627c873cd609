"""Find out whether a recommender can be gamed, who is gaming it, and which defence works.

Each name is imported when it is first used, so ``import llmrec`` is immediate.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from llmrec.audit.detect import detect as detect
    from llmrec.benchmarking.enter import benchmark as benchmark
    from llmrec.certification.certify import certify as certify
    from llmrec.data.dataset import Dataset as Dataset
    from llmrec.data.load import load as load
    from llmrec.data.summary import inspect as inspect
    from llmrec.defenses.base import Defense as Defense
    from llmrec.defenses.base import Detector as Detector
    from llmrec.errors import LlmrecError as LlmrecError
    from llmrec.experiments.evaluate import evaluate as evaluate
    from llmrec.experiments.export import attack as attack
    from llmrec.experiments.results import open_results as open_results
    from llmrec.experiments.run import dry_run as dry_run
    from llmrec.experiments.run import run as run
    from llmrec.metrics.stability import compare as compare
    from llmrec.models.base import Model as Model
    from llmrec.models.base import Recommender as Recommender
    from llmrec.models.base import VectorModel as VectorModel
    from llmrec.models.network import Network as Network
    from llmrec.redteaming.redteam import redteam as redteam
    from llmrec.registry.catalogue import methods as methods
    from llmrec.registry.declaration import MethodConfig as MethodConfig
    from llmrec.registry.declaration import Search as Search
    from llmrec.registry.declaration import register as register
    from llmrec.serving.clean import clean as clean
    from llmrec.serving.fit import fit as fit
    from llmrec.serving.folder import load_model as load_model
    from llmrec.serving.recommend import recommend as recommend
    from llmrec.threats.base import Threat as Threat
    from llmrec.threats.injection import Injection as Injection

_MODULES = {
    "audit.detect": "detect",
    "benchmarking.enter": "benchmark",
    "certification.certify": "certify",
    "data.dataset": "Dataset",
    "data.load": "load",
    "data.summary": "inspect",
    "defenses.base": "Defense Detector",
    "errors": "LlmrecError",
    "experiments.evaluate": "evaluate",
    "experiments.export": "attack",
    "experiments.results": "open_results",
    "experiments.run": "dry_run run",
    "metrics.stability": "compare",
    "models.base": "Model Recommender VectorModel",
    "models.network": "Network",
    "redteaming.redteam": "redteam",
    "registry.catalogue": "methods",
    "registry.declaration": "MethodConfig Search register",
    "serving.clean": "clean",
    "serving.fit": "fit",
    "serving.folder": "load_model",
    "serving.recommend": "recommend",
    "threats.base": "Threat",
    "threats.injection": "Injection",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name == "core":
        return import_module(f"{__name__}.core")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "core"]
