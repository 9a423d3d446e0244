from tagkin.lexicon.nouns import load_nouns


def test_direct_counts_exclude_hyponyms():
    nouns = load_nouns()
    direct_counts = nouns.compute_direct_counts()
    (performer,), sky = nouns.get_senses("performer"), nouns.get_senses("sky")[0]
    assert direct_counts[performer] < nouns.counts[performer] / 20
    assert nouns.counts[sky] * 0.8 < direct_counts[sky] <= nouns.counts[sky]
