import torch
from torch.nn.functional import cross_entropy

from llmrec.defenses.adversarial.robust_features import RobustFeatures, free
from llmrec.models.perturbation import Perturbation


def attacked_accuracy(network):
    def logits(shifts):
        return network.extractor.classify(network.extractor(network.pictures + shifts["x"]))

    how, classes = Perturbation(12 / 255, "max", steps=5), network._classes
    shifts = how.shifts({"x": network.pictures}, lambda at: cross_entropy(logits(at), classes))
    return (logits(shifts).argmax(dim=1) == classes).float().mean()


def test_the_extractor_stands_an_attack_better_and_gives_the_features(trainer):
    made = trainer("visual-bpr:dim=4,lessons=12")
    before = attacked_accuracy(network := made.network)
    RobustFeatures(eps=12, steps=2).pretrain(made)
    assert attacked_accuracy(network) > before + 0.05
    torch.testing.assert_close(network.features, network.extractor(network.pictures))


def test_free_training_has_one_pass_for_each_update_and_carries_its_shift_on():
    seen, lesson = [], free(Perturbation(0.1, "max"), 3)
    for _ in range(2):
        lesson(torch.full((2, 1), 0.5), None, lambda x: seen.append(float(x[0])) or -x)
    assert [round(each, 3) for each in seen] == [0.5] + [0.4] * 5
