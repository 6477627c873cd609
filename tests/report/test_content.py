"""What the report says about the planted grid of conftest.py."""

import pytest

from llmrec.experiments.results import open_results
from llmrec.report.document import Gallery, Items, Table, Text
from llmrec.report.sections import compose
from llmrec.report.sections.tradeoff import leading
from llmrec.report.sweeps import find_sweeps
from llmrec.report.view import View

STRONG, WEAK = "bandwagon:size=0.1", "bandwagon:size=0.01"
GOOD, BROKEN = "apr:eps=0.5", "apr:eps=5"
MINUS = "\N{MINUS SIGN}"


def content(folder, figures=6):
    document = compose(View(open_results(folder), figures))
    return {section.title: section.blocks for section in document.sections}


def blocks(section, kind):
    return [block for block in section if isinstance(block, kind)]


def cells(section, title):
    """One group of a table, by defence and by heading."""
    for table in blocks(section, Table):
        headings = [f"{each.text} {each.aside}".strip() for each in table.headings]
        for group in table.groups:
            if group.title == title:
                return {row[0].text: dict(zip(headings, row, strict=True)) for row in group.rows}
    raise AssertionError(f"no group {title!r}")


def cautions(report):
    return dict(item for block in blocks(report["Finding"], Items)[-1:] for item in block.items)


@pytest.fixture(scope="module")
def report(planted):
    return content(planted())


def test_opens_with_the_finding_and_its_limits(report):
    assert next(iter(report)) == "Finding"
    assert report["Finding"][0].text == (
        f"The threat harmed the undefended model in 2 of 3 cases. The best defence was {GOOD} "
        "each time. The gain over no defence is statistically significant."
    )
    assert cautions(report).keys() == {"Synthetic data", "Did not bite", "Collapsed"}


def test_attack_table(report):
    rows = cells(report["Attacks"], f"mf under {STRONG}")
    good = rows[GOOD]
    # The deviation is 0.01, and t(0.975, 2) / sqrt(3) is 2.484.
    assert rows["undefended"]["Target HR @50 ↓"][:2] == ("0.4100", ("±0.0248",))
    assert (good["NDCG@20 attacked ↑"].text, good["RI ↑"].text) == ("0.2800", "75%")
    assert (good["TO@50 threat ↑"].text, good["TO@50 floor"].text) == ("0.710", "0.930")
    assert good["p target HR"].text == "<0.001"
    assert good["Defence category"][1:3] == (("adversarial",), ("best",))


def test_a_collapsed_model_is_marked_and_does_not_win(report):
    broken = cells(report["Attacks"], f"mf under {STRONG}")[BROKEN]
    assert broken["RI ↑"].text == "100%"
    assert broken["Defence category"].marks == ("collapsed",)
    chart = report["Accuracy against robustness"][0].figures[0].chart
    hollow = [each.name for each in chart.panels[0].series if each.points[0].collapsed]
    assert (hollow, chart.rule) == ([BROKEN], ("popularity", pytest.approx(0.1)))


def test_a_threat_that_did_not_bite_judges_no_defence(report):
    rows = cells(report["Attacks"], f"mf under {WEAK} (did not bite)")
    assert {row["RI ↑"].text for row in rows.values()} == {"\N{EN DASH}"}
    assert "did not bite" in report["Accuracy against robustness"][0].figures[-1].caption


def test_noise_table(report):
    plain = cells(report["Noise"], "mf under misclick")["undefended"]
    assert (plain["NDCG@20 clean ↑"].text, plain["NDCG@20 noisy ↑"].text) == ("0.3000", "0.2000")
    assert not any("Target" in heading for heading in plain)


def test_stability_detection_cost_and_who_pays(report):
    stable = cells(report["Stability"], "mf under misclick")[GOOD]
    assert (stable["RBO@50 floor"].text, stable["Jaccard@50 floor"].text) == ("0.620", "0.440")
    ((name, found),) = cells(report["Detection"], f"mf under {STRONG}").items()
    assert (name, found["AUC ↑"].text, found["Attack"].text) == ("radaboost", "0.875", "unseen")
    cost = cells(report["Cost"], "mf with no threat")[GOOD]
    assert cost["Whole fit seconds ↓"].asides[-1] == "3.0\N{MULTIPLICATION SIGN}"
    assert cost["Chosen on validation data seed by seed"].text == "apr.weight = 0, 0.25, 0.5"
    tail = cells(report["Who pays"], "mf with no threat")[GOOD]["Tail items recall@20 ↑"]
    assert (tail.text, tail.asides[-1]) == ("0.3000", f"{MINUS}40%")
    assert "tail items lose the most: 40%" in report["Who pays"][1].text


def test_curves_follow_threats_and_defences(report):
    size, eps = (figure.chart for figure in report["Swept settings"][0].figures)
    assert (size.label, eps.label) == ("bandwagon: size", "apr: eps")
    success, accuracy = size.panels
    assert [point[:2] for point in success.series[0].points] == [
        pytest.approx((0.01, 0.01)),
        pytest.approx((0.1, 0.41)),
    ]
    assert accuracy.label.startswith("NDCG@20")
    strong = eps.panels[0].series[0]
    assert (strong.name, strong.level) == (STRONG, pytest.approx(0.41))
    assert [point.y for point in strong.points] == pytest.approx([0.11, 0.01])


def test_sweeps_hold_the_other_settings_fixed():
    settings = {
        f"{eps}/{weight}": [{"name": "apr", "settings": {"eps": eps, "weight": weight}}]
        for eps, weight in [("auto", 1), (10, 1), (2, 1), (2, 3), (7, 5)]
    }
    found = [(s.setting, list(s.values.values()), s.fixed) for s in find_sweeps(settings, settings)]
    assert found == [("eps", [2, 10, "auto"], ["weight=1"]), ("weight", [1, 3], ["eps=2"])]


def test_capped_figures_are_counted(planted):
    section = content(planted(), figures=1)["Accuracy against robustness"]
    assert [len(each.figures) for each in blocks(section, Gallery)] == [1]
    assert blocks(section, Text)[0].text.startswith("1 of 3 figures are drawn.")


def test_a_crowded_figure_keeps_the_undefended_and_the_best():
    rows = [
        {"defense": str(n), "robustness_improvement": n, "collapsed": n == 19, "ndcg@20": 0.1}
        for n in range(20)
    ]
    rows[0]["defense"] = "none"
    kept, remark = leading(rows)
    assert [row["defense"] for row in kept] == ["none", *map(str, range(8, 19))]
    assert "12 of 20" in remark


def test_a_gain_that_varies_between_seeds_is_not_called_significant(planted):
    def change(cell):
        unlucky = (cell["threat"], cell["defense"], cell["seed"]) == (STRONG, GOOD, 0)
        return {"target_hr@50": 0.5} if unlucky else {}

    report = content(planted(change=change))
    assert "significant in 1 case; elsewhere there are too few seeds" in report["Finding"][0].text
    assert cautions(report)["Too few seeds"].startswith("In 1 of 6 comparisons")
    assert cells(report["Attacks"], f"mf under {STRONG}")[GOOD]["p target HR"].asides == ("n.s.",)


def test_one_seed_is_too_few(planted):
    report = content(planted(seeds=1))
    assert "too few seeds" in report["Finding"][0].text
    good = cells(report["Attacks"], f"mf under {STRONG}")[GOOD]
    assert good["p target HR"].asides == ("too few", "seeds")
    assert good["Target HR @50 ↓"].asides == ()


def test_only_synthetic_data_is_called_synthetic(report, planted):
    assert report["Attacks"][0].caption.endswith("Data: shop (synthetic).")
    assert report["Swept settings"][0].figures[0].chart.synthetic
    real = repr(content(planted(synthetic=False)))
    assert "synthetic" not in real.replace("synthetic=False", "").lower()


def test_failed_skipped_and_pending_cells(planted):
    def change(cell):
        if cell["threat"] == STRONG and cell["defense"] == "none":
            return {"status": "failed", "message": "The loss is not finite."}
        if cell["threat"] == "misclick" and cell["defense"] == "radaboost":
            return {"status": "skipped", "message": "It needs ratings."}
        return None if (cell["defense"], cell["seed"]) == (GOOD, 2) else {}

    report = content(planted(change=change))
    said = cautions(report)["Incomplete"]
    assert said.startswith("3 cells failed, 3 cells skipped, 4 cells pending.")
    failed, skipped = ([c.text for c in row] for row in report["Missing cells"][1].groups[0].rows)
    assert failed[2:] == ["undefended", "0, 1, 2", "The loss is not finite."]
    assert skipped[::4] == ["skipped", "It needs ratings."]
    # Whether the attack bit is unknown, since its undefended arm failed.
    assert report["Attacks"][0].groups[0].remark.startswith("no undefended arm")
    rows = cells(report["Attacks"], f"mf under {STRONG}")
    assert rows[GOOD]["Defence category"].marks == ("only 2 seeds",)


def test_protocol_versions_and_fidelity(report):
    assert report["Protocol"][0].text == "Split first."
    assert dict(report["Protocol"][-1].items) == {"Versions": "torch 9.8.7", "Device": "cpu"}
    fidelity = {row[0].text: row[1].text for row in report["Citations"][0].groups[0].rows}
    assert (fidelity["apr"], fidelity["bandwagon"]) == ("checked", "reconstructed")
