import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from graphclust import generate
from graphclust.selection import rank, votes

DATA = generate(300, 4, degree=12, homophily=0.8, signal=0.5)


@given(st.lists(st.permutations(range(4)), min_size=5, max_size=5))
def test_a_vote_mends_each_voters_own_mistakes_whatever_they_call_the_clusters(namings):
    partitions = {}
    for at, names in enumerate(namings):
        labels = DATA.labels.copy()
        labels[5 * at : 5 * at + 5] = (labels[5 * at : 5 * at + 5] + 1) % 4
        partitions[str(at)] = np.array(names)[labels]
    ranked = rank(DATA.graph, partitions | {"junk": np.arange(300) % 4})
    table = votes(ranked, 4)
    assert ranked[-1].name == "junk"
    assert (table.argmax(axis=1) == np.array(namings[int(ranked[0].name)])[DATA.labels]).all()
    assert table.max(axis=1)[:25].max() < 0.99 < table.max(axis=1)[25:].min()
