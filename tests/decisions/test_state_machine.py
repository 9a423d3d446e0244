"""Random sequences of decisions, writes, edits in apps, moves and copies, against a model.

`TAGKIN_TEST_SEQUENCES` sets the number of sequences, and `TAGKIN_TEST_SEED` their seed.
"""

import json
import os
import re
import shutil
import tempfile
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tagkin import Library, Reporter
from tagkin.errors import InputError
from tests.decisions.expected_library import ExpectedLibrary, File
from tests.sinks.builders import BY_LIGHTROOM, build_packet, build_subject, create_image

KEYWORDS = st.sampled_from(["sea", "sky"])
INDICES = st.integers(0, 3)
VERDICTS = st.lists(st.tuples(INDICES, KEYWORDS, st.booleans()), min_size=1, max_size=3)
SIDECAR_APPS = ["darktable", "digikam", "immich", "photoprism"]
FIELDS_BY_EDITOR = {
    "immich": ["digiKam:TagsList"],
    "darktable": ["dc:subject", "lr:hierarchicalSubject"],
}
EDITORS = st.sampled_from([None, *FIELDS_BY_EDITOR])


class SilentReporter(Reporter):
    def note(self, text):
        pass


class DecisionMachine(RuleBasedStateMachine):
    """With Lightroom the keywords are embedded; with the other apps they may be anywhere."""

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.base = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.stack.enter_context(patch.dict(os.environ, TAGKIN_HOME=str(self.base / "home")))
        self.root, self.numbers = self.base / "library", count()
        self.expected = ExpectedLibrary()
        self.plan = None
        self.last_editors = {}
        self.edit_times = {}

    def teardown(self):
        with self.stack:
            if self.expected.files:
                self.export()

    @initialize(
        is_lightroom=st.booleans(),
        has_sidecar=st.booleans(),
        verdicts=VERDICTS,
        embed=st.none() | st.booleans(),
    )
    def create_library(self, is_lightroom, has_sidecar, verdicts, embed):
        """Start with decisions, and unless `embed` is None with their apply."""
        self.is_lightroom = is_lightroom
        (self.root / "trip").mkdir(parents=True)
        for picture, keywords in enumerate([{"sun", "sea"}, {"sun"}]):
            file = File(f"trip/{picture}.jpg", picture, keywords)
            self.expected.files.append(file)
            self.save_photo(file)
            if has_sidecar and picture == 0 and not is_lightroom:
                self.get_sidecar(file).write_bytes(build_packet(build_subject(*keywords)))
        self.decide([(0, "sea", False), (1, "sky", True), *verdicts[1:]])
        if embed is not None:
            self.apply("digikam", embed, None)

    def save_photo(self, file):
        packet = build_packet(BY_LIGHTROOM, build_subject(*sorted(file.keywords)))
        create_image(file.picture).save(self.root / file.name, xmp=packet)

    def get_file(self, index):
        return self.expected.files[index % len(self.expected.files)]

    def get_sidecar(self, file):
        return self.root / f"{file.name}.xmp"

    def open_library(self, root=None, exclude=()):
        return Library.open(
            root or self.root, features="color-moments", reporter=SilentReporter(), exclude=exclude
        )

    @contextmanager
    def open_review(self):
        self.expected.observe()
        # No step depends on suggestions, and fitting a model would take most of the time.
        library = self.open_library(exclude=["sea", "sky", "sun"])
        with library, library.review() as review:
            review.wait()
            yield review
        self.expected.observe()

    @rule(verdicts=VERDICTS)
    def decide(self, verdicts):
        with self.open_review() as review:
            for index, keyword, accepted in verdicts:
                file = self.get_file(index)
                expected_change = (keyword in self.expected.get_export(file)) != accepted
                step = review.decide([(review.photo_id(self.root / file.name), keyword, accepted)])
                assert step.number is not None or not expected_change
                if step.number is not None:
                    self.expected.decide(file, keyword, accepted)
                    self.expected.observe()

    @rule(index=INDICES, keyword=KEYWORDS)
    def reopen(self, index, keyword):
        file = self.get_file(index)
        with self.open_review() as review:
            step = review.reopen(review.photo_id(self.root / file.name), keyword)
            assert step.number is not None or keyword not in self.expected.get_pending(file)
            if step.number is not None:
                self.expected.decide(file, keyword, None)

    @rule(is_undo_by_step=st.lists(st.booleans(), min_size=1, max_size=3))
    def undo_and_redo_decisions(self, is_undo_by_step):
        with self.open_review() as review:
            for is_undo in is_undo_by_step:
                step = review.undo() if is_undo else review.redo()
                is_expected = (
                    self.expected.undo_action() if is_undo else self.expected.redo_action()
                )
                assert (step.number is not None) == is_expected
                self.expected.observe()

    @rule(app=st.sampled_from(SIDECAR_APPS), embed=st.booleans())
    def preview(self, app, embed):
        self.expected.observe()
        with self.open_library() as library:
            plan = library.plan_apply(app="lightroom" if self.is_lightroom else app, embed=embed)
        changes = {file: self.expected.get_pending(file) for file in self.expected.files}
        changes = {file: verdicts for file, verdicts in changes.items() if verdicts}
        if self.is_lightroom and not embed:
            assert len(plan.skipped) == len(changes)
            changes = {}
        for file, verdicts in changes.items():
            shown = [
                change for change in plan.changes if change.photo == str(self.root / file.name)
            ]
            previewed = {k: True for change in shown for k in change.added}
            # `--embed` also removes a rejected keyword that a sidecar has only hidden.
            previewed |= {k: False for c in shown for k in c.removed if k in file.keywords}
            assert previewed == verdicts
        names = {file: file.name for file in changes}
        self.plan = plan, self.root, names, changes, next(self.expected.clock)

    @precondition(lambda self: self.plan)
    @rule(interrupt_at=st.none() | st.integers(0, 2))
    def write_preview(self, interrupt_at):
        (plan, root, names, changes, planned_at), self.plan = self.plan, None
        before = {file: self.read_bytes(file) for file in self.expected.files}
        is_moved, outcome = root != self.root, None
        with (
            self.open_library() as library,
            pytest.raises(InputError, match="does not exist") if is_moved else nullcontext(),
            interrupt_write(interrupt_at, self.base),
        ):
            outcome = library.apply(plan)
        written = {}
        for file in self.expected.files:
            verdicts = changes.get(file, {})
            is_current = (root, names.get(file)) == (self.root, file.name)
            is_writable = is_current and not self.expected.is_outdated(file, verdicts, planned_at)
            needed = {
                k: verdict for k, verdict in verdicts.items() if (k in file.keywords) != verdict
            }
            if self.read_bytes(file) != before[file]:
                assert is_writable or not verdicts
                written[file] = needed
            else:
                self.check_unwritten(file, outcome, planned_at, is_writable and needed)
        if written:
            self.expected.write(written, planned_at)
            for file in written:
                # A write to the photo alone leaves the sidecar's stale fields as they were.
                if self.read_bytes(file)[1] != before[file][1]:
                    self.last_editors[file] = None

    def check_unwritten(self, file, outcome, planned_at, is_needed):
        """A needed write is skipped only if the preview is outdated, and is reported."""
        if outcome and is_needed:
            is_edited = self.edit_times.get(file, -1) > planned_at
            assert is_edited or self.expected.is_outdated(file, ["sea", "sky"], planned_at)
            assert any(skip.path.startswith(str(self.root / file.name)) for skip in outcome.skipped)

    @rule(
        app=st.sampled_from(SIDECAR_APPS),
        embed=st.booleans(),
        interrupt_at=st.none() | st.integers(0, 2),
    )
    def apply(self, app, embed, interrupt_at):
        self.preview(app, embed or self.is_lightroom)
        self.write_preview(interrupt_at)

    @rule(
        app=st.sampled_from(SIDECAR_APPS),
        embed=st.booleans(),
        index=INDICES,
        keyword=KEYWORDS,
        editor=EDITORS,
    )
    def apply_with_edit_after_preview(self, app, embed, index, keyword, editor):
        self.preview(app, embed or self.is_lightroom)
        self.toggle_keyword_in_app(index, keyword, editor)
        self.write_preview(None)

    @precondition(lambda self: self.expected.applies)
    @rule()
    def undo_apply(self):
        with self.open_library() as library:
            outcome = library.undo(library.plan_undo())
        apply = self.expected.applies.pop()
        # An app has copied an embedded keyword into a sidecar, so it stays, and undo says so.
        kept = {
            file
            for file in apply.changes
            for skip in outcome.skipped
            if skip.path == str(self.get_sidecar(file)) and "also has" in skip.reason
        }
        keywords = {file: set(file.keywords) for file in kept}
        self.expected.revert(apply)
        for file in apply.changes:
            self.last_editors.pop(file, None)
            if file in kept:
                file.keywords = keywords[file]

    @rule(index=INDICES, keyword=KEYWORDS, editor=EDITORS)
    def toggle_keyword_in_app(self, index, keyword, editor):
        """`editor` rewrites only its own fields, and None all of them."""
        file = self.get_file(index)
        file.keywords = file.keywords ^ {keyword}
        self.edit_times[file] = next(self.expected.clock)
        sidecar = self.get_sidecar(file)
        if self.is_lightroom or not sidecar.exists():
            self.save_photo(file)
        elif self.has_current_fields(file, editor):
            text, items = (
                sidecar.read_text(),
                "".join(f"<rdf:li>{k}</rdf:li>" for k in file.keywords),
            )
            for name in FIELDS_BY_EDITOR[editor]:
                pattern = rf"(<{name}\b[^>]*>\s*<rdf:(?:Bag|Seq)>).*?(</rdf:(?:Bag|Seq)>)"
                text, match_count = re.subn(pattern, rf"\1{items}\2", text, flags=re.DOTALL)
                assert match_count == 1
            sidecar.write_text(text)
            self.last_editors[file] = editor
        else:
            sidecar.write_bytes(build_packet(build_subject(*sorted(file.keywords))))
            self.last_editors.pop(file, None)

    def has_current_fields(self, file, editor):
        """Return whether the fields of `editor` exist and show the file's keywords."""
        text = self.get_sidecar(file).read_text()
        return (
            editor is not None
            and self.last_editors.get(file, "") in (None, editor)
            and all(f"<{name}" in text for name in FIELDS_BY_EDITOR[editor])
        )

    @rule(index=INDICES, directory=st.sampled_from(["trip", "other"]), is_copy=st.booleans())
    def rename_or_copy_photo(self, index, directory, is_copy):
        file = self.get_file(index)
        is_copy = is_copy and len(self.expected.files) < 4
        name = f"{directory}/photo-{next(self.numbers)}.jpg"
        (self.root / directory).mkdir(exist_ok=True)
        for suffix in ("", ".xmp"):
            with suppress(FileNotFoundError):
                transfer = shutil.copy2 if is_copy else os.rename
                transfer(self.root / f"{file.name}{suffix}", self.root / f"{name}{suffix}")
        if is_copy:
            self.expected.files.append(File(name, file.picture, set(file.keywords)))
        else:
            file.name = name

    @rule(is_another_disk=st.booleans())
    def move_library(self, is_another_disk):
        target = self.base / f"library-{next(self.numbers)}"
        if is_another_disk:
            self.export()  # A file that gets both a new name and a new inode cannot be followed.
            shutil.copytree(self.root, target)
            shutil.rmtree(self.root)
        else:
            self.root.rename(target)
        self.root = target
        if is_another_disk:
            self.export()

    @rule()
    def copy_library(self):
        copy = shutil.copytree(self.root, self.base / f"copy-{next(self.numbers)}")
        assert self.read_export(copy) == {file.name: file.keywords for file in self.expected.files}
        with self.open_library(copy) as library:
            assert library.plan_undo().changes == ()

    @rule()
    def export(self):
        self.expected.observe()
        files = self.expected.files
        assert self.read_export(self.root) == {f.name: self.expected.get_export(f) for f in files}

    def read_export(self, root):
        with self.open_library(root) as library:
            library.export(self.base / "export.jsonl", overwrite=True)
        rows = map(json.loads, (self.base / "export.jsonl").read_text().splitlines())
        return {os.path.relpath(row["photo"], root): set(row["keywords"]) for row in rows}

    def read_bytes(self, file):
        paths = self.root / file.name, self.get_sidecar(file)
        return [path.read_bytes() if path.exists() else None for path in paths]


@contextmanager
def interrupt_write(index, base):
    """Raise `KeyboardInterrupt` in place of replacing the user's file number `index`."""
    replace, indices = os.replace, count()

    def replace_or_interrupt(source, target):
        if not Path(target).is_relative_to(base / "home") and next(indices) == index:
            raise KeyboardInterrupt
        replace(source, target)

    with patch("os.replace", replace_or_interrupt), suppress(KeyboardInterrupt):
        yield


def test_decision_follows_an_edited_and_renamed_photo_of_a_renamed_library():
    machine = DecisionMachine()
    machine.create_library(is_lightroom=True, has_sidecar=False, verdicts=[], embed=None)
    machine.move_library(is_another_disk=False)
    machine.toggle_keyword_in_app(index=0, keyword="sky", editor=None)
    machine.rename_or_copy_photo(index=0, directory="trip", is_copy=False)
    with machine.stack:
        assert machine.read_export(machine.root)["trip/photo-1.jpg"] == {"sky", "sun"}


def test_new_sidecar_waits_for_a_preview_of_keywords_that_the_photo_has_gained():
    machine = DecisionMachine()
    machine.create_library(is_lightroom=False, has_sidecar=False, verdicts=[], embed=None)
    with machine.stack:
        machine.preview(app="immich", embed=False)
        machine.toggle_keyword_in_app(index=1, keyword="sea", editor=None)
        machine.write_preview(interrupt_at=None)
        sidecar = machine.get_sidecar(machine.get_file(1))
        assert not sidecar.exists()
        machine.apply(app="immich", embed=False, interrupt_at=None)
        assert all(f">{keyword}<" in sidecar.read_text() for keyword in ("sea", "sky", "sun"))


def test_decision_stays_pending_if_the_sidecar_is_skipped_and_would_hide_the_photo():
    machine = DecisionMachine()
    machine.create_library(is_lightroom=False, has_sidecar=False, verdicts=[], embed=False)
    with machine.stack:
        machine.decide([(1, "sea", True)])
        machine.apply_with_edit_after_preview("immich", True, 1, "sky", "immich")
        assert machine.read_export(machine.root)["trip/1.jpg"] == {"sea", "sun"}


def test_random_sequences_match_the_expected_library():
    run_state_machine_as_test(
        seed(int(os.environ.get("TAGKIN_TEST_SEED", "0")))(DecisionMachine),
        settings=settings(
            max_examples=int(os.environ.get("TAGKIN_TEST_SEQUENCES", "40")),
            stateful_step_count=15,
            phases=[Phase.generate],  # Shrinking these sequences takes many minutes.
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        ),
    )
