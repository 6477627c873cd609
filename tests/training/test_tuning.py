import sys

import pytest

import llmrec
from llmrec.errors import MissingExtraError
from llmrec.registry.choice import choose
from llmrec.training import tuning


@pytest.mark.parametrize(("defense", "own"), [("none", set()), ("pld", {"pld.temperature"})])
def test_every_method_gets_the_same_number_of_fits_and_keeps_the_best(
    parts, context, monkeypatch, defense, own
):
    pytest.importorskip("optuna")
    fits, real = [], tuning.fit_model

    def counted(model, defense, data, context):
        fitted = real(model, defense, data, context)
        fits.append((context.validate(fitted), fitted.config, len(context.findings.epoch_seconds)))
        return fitted

    monkeypatch.setattr(tuning, "fit_model", counted)
    choices = choose("mf:epochs=10,dim=8,l2=0.01", "model"), choose(defense, "defense")
    best, findings = tuning.fit_tuned(*choices, parts.train, context(), 4)
    scores, configs, epochs = zip(*fits, strict=True)
    assert epochs == (10,) * 4
    assert configs[0].lr == 0.002
    assert {config.l2 for config in configs} == {0.01}
    assert context().validate(best) == max(scores) > min(scores)
    assert findings.chosen.keys() == {"mf.lr"} | own
    assert findings.chosen["mf.lr"] == best.config.lr


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(MissingExtraError, match=r"pip install .*\[tune\]"):
        llmrec.run(models="mf", tune=3)
