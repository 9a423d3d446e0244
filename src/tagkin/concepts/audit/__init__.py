"""Detection of wrong keywords and of synonyms.

Synonyms are found by use (a two-sample test), by spelling (one letter, accents or spaces) or by
meaning (WordNet or the text encoder, with a score of at most 0.7). Without a text encoder, a
translation on the same photos as its word is missed. Two private names of things that look alike,
such as two dogs of one breed, can be reported.
"""
