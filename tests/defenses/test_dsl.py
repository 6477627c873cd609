import torch
from torch.nn.functional import normalize

from llmrec.defenses.self_supervised.dsl import alignment
from llmrec.models.side.social_gcn import link_edges


def test_a_pair_is_pulled_together_by_its_likeness_until_the_hinge():
    social = torch.tensor([0.5, 0.5, 3], requires_grad=True)
    alignment(torch.tensor([0.25, 0.75, 0.5]), social).sum().backward()
    assert social.grad.tolist() == [-0.25, -0.75, 0]


def test_links_draw_friends_together_in_training(fit, parts):
    links, close = link_edges(parts.train), []
    for defense in ("none", "dsl:social=1"):
        users = normalize(fit(defense, "lightgcn:dim=8,epochs=15")[0].users.weight.detach())
        close.append(links.dots(users, users).mean())
    assert close[1] > close[0] + 0.1
