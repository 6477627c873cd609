"""A defence of no strength gives its baseline's lists, and with its defaults it changes them."""

import numpy as np
import pytest

import llmrec

OFF = {
    "vat": "eps=0",
    "sharpcf": "weight=0",
    "rocse": "weight=0,cut=0",
    "atf": "eps=0",
    "apc": "eps=0",
    "sacra": "eps=0",
    "fncf": "noise=0,weight=0",
    "acae": "eps=0",
    "fg-acae": "eps=0",
    "amr": "eps=0",
    "robust-features": "eps=0",
    "conv-gcf": "eps=0",
    "advgraph": "budget=0",
    "dirichlet": "share=0",
    "crossfit": "share=0",
    "dcf": "drop=0",
    "sgl": "weight=0",
    "cdae": "corruption=0",
    "cl4srec": "weight=0",
    "coserec": "weight=0",
    "iclrec": "weight=0",
    "rec-denoiser": "sparsity=0,smoothness=0",
    "clea": "weight=0",
    "dumn": "purity=0,weight=0",
    "mda-cf": "weight=0",
    "dsl": "social=0,align=0",
}


@pytest.mark.parametrize("name", OFF)
def test_off_is_the_baseline_and_on_is_not(name, fit, parts):
    (entry,), users = llmrec.methods(name), np.arange(parts.train.n_users)
    model = "mf" if "mf" in entry["models"] else entry["models"][0]
    model += ":dim=8,epochs=6" + ",lessons=2" * (model == "visual-bpr")
    plain, off, on = (
        fit(defense, model)[0].top_k(users, 20, parts.train.seen)
        for defense in ("none", f"{name}:{OFF[name]}", name)
    )
    np.testing.assert_array_equal(off, plain)
    assert (on != plain).any()
