import copy

import numpy as np
import torch

from llmrec.defenses.adversarial.fncf import NoisyDistillation, layers


def test_a_hint_trains_up_to_its_layer_and_leaves_the_teacher(one_pass):
    (trainer, forward), defense = one_pass("ncf:dim=8"), NoisyDistillation(hints=20)
    student, defense.rng = trainer.network, np.random.default_rng(0)
    defense.teacher, before = copy.deepcopy(student), copy.deepcopy(student.state_dict())
    student.head.user.bias.data += 0.2

    def error():
        return (
            layers(student, forward.batch)[0] - layers(defense.teacher, forward.batch)[0]
        ).norm()

    start = error()
    defense.hint(trainer, 0)
    assert error() < 0.8 * start
    torch.testing.assert_close(defense.teacher.state_dict(), before)
    assert torch.equal(student.head.hidden.weight, before["head.hidden.weight"])


def test_noise_is_on_in_training_only_and_the_teacher_pulls_the_student(one_pass):
    (trainer, forward), defense = one_pass("ncf:dim=8"), NoisyDistillation()
    network, defense.teacher = trainer.network, copy.deepcopy(trainer.network)
    for noise, training, differ in (0, True, False), (0.1, False, False), (0.1, True, True):
        network.train(training).head.noise = noise
        assert torch.equal(*(network.forward(forward.batch).losses for _ in "ab")) != differ
    defense.teacher.eval()
    for change, pulled in (0, False), (1, True):
        defense.teacher.head.output.data += change
        soft = defense.wrap_loss(0, forward, trainer).sum()
        (slope,) = torch.autograd.grad(soft, network.head.output, retain_graph=True)
        assert (slope.sum() < -0.01) == pulled
