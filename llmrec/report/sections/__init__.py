"""The content of a report, section by section."""

from llmrec.report.document import Document
from llmrec.report.sections import comparison, costs, curves, finding, provenance, tradeoff
from llmrec.report.view import View

SECTIONS = (
    finding.finding,
    comparison.attacks,
    comparison.noise,
    comparison.accuracy,
    tradeoff.tradeoff,
    curves.curves,
    comparison.stability,
    comparison.detection,
    costs.who_pays,
    costs.cost,
    provenance.unfinished,
    provenance.protocol,
    provenance.methods,
)


def compose(view: View) -> Document:
    return Document("Robustness report", finding.scope(view), [make(view) for make in SECTIONS])
