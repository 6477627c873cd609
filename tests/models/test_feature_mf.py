import torch


def test_an_items_vector_is_its_own_plus_its_projected_features(built):
    model = built("feature-mf:dim=8")
    users, items = model.outputs()
    content = (model.features - model.center) / model.scale @ model.projection
    assert users.shape[1] == 8
    torch.testing.assert_close(items, model.items.weight + content)
