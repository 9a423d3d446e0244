"""Finds the keywords that are outside the thesaurus. No photo is decoded."""

from collections import defaultdict

from tagkin.keywords import fold_keyword
from tagkin.keywords.thesaurus import OUTSIDE_REASON, get_thesaurus
from tagkin.keywords.vocabulary import build_vocabulary
from tagkin.operations.audit.results import OutsideFinding
from tagkin.workspace.workspace import Workspace

_EXAMPLE_COUNT = 3


def find_outside_terms(workspace: Workspace) -> tuple[OutsideFinding, ...]:
    """Return every keyword without a preferred term, by descending photo count."""
    if not (thesaurus := get_thesaurus(workspace.options)):
        return ()
    photos = workspace.get_decided_collection().photos
    vocabulary = build_vocabulary(photos, workspace.options)
    paths_by_keyword: dict[str, list[str]] = defaultdict(list)
    for photo in photos:
        for keyword in photo.confirmed:
            paths_by_keyword[fold_keyword(keyword)].append(photo.path)
    findings = []
    for keyword, n_photos in vocabulary.n_photos.most_common():
        if vocabulary.left_out.get(keyword) != OUTSIDE_REASON:
            continue
        if len(candidates := thesaurus.list_candidates(keyword)) > 1:
            other, why = "", f"could be {' or '.join(candidates)}"
        else:
            other, why = thesaurus.find_similar_term(keyword) or "", OUTSIDE_REASON
        examples = tuple(paths_by_keyword[fold_keyword(keyword)][:_EXAMPLE_COUNT])
        findings.append(OutsideFinding("outside", keyword, other, 1.0, why, n_photos, examples))
    return tuple(findings)
