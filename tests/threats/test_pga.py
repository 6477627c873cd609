from llmrec.threats.optimized.pga import ProjectedGradient


def test_only_the_ratings_are_learned_and_they_help(learned):
    (progress, profiles), (_, start) = (
        learned(ProjectedGradient),
        learned(ProjectedGradient, rounds=0),
    )
    assert progress[-1] > 1.1 * progress[0]
    assert [set(each.items) for each in profiles] == [set(each.items) for each in start]
