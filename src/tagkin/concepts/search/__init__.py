"""Photo search: the query parser, the inverted index and the ranking.

Tagged matches rank first, by typicality, and unconfirmed ones after confirmed ones. A hit's `match`
is its weakest reason; `related` means that it has one of the keyword's eight nearest keywords. An
excluded keyword removes the photos that have it, and lowers those that probably show it. Keywords
that are never learned match only where they are tagged. The index holds each probability of at
least 0.05 and each keyword's next 500, so its size is linear in the number of photos.
"""
