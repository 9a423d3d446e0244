"""What a user expects of decisions, applies and undos. It shares no code with tagkin."""

from dataclasses import dataclass, field
from itertools import count


@dataclass(eq=False)
class File:
    name: str
    picture: int
    keywords: set[str]


@dataclass(eq=False)
class Action:
    """`verdict` is None for making a keyword undecided. Times are ticks of the clock."""

    file: File
    keyword: str
    verdict: bool | None
    first_made_at: int
    made_at: int
    closed_at: int | None = None
    undone_at: int | None = None


@dataclass
class Apply:
    planned_at: int
    changes: dict[File, dict[str, bool]]


@dataclass
class ExpectedLibrary:
    files: list[File] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    applies: list[Apply] = field(default_factory=list)
    clock: count = field(default_factory=count)
    changed_at: dict[tuple[File, str], int] = field(default_factory=dict)

    def get_action(self, file, keyword):
        """Return the action in effect on `keyword`, or None."""
        actions = [
            action
            for action in self.actions
            if (action.file, action.keyword, action.undone_at) == (file, keyword, None)
        ]
        return max(actions, key=lambda action: action.made_at, default=None)

    def get_pending(self, file):
        """Return the verdict of each pending decision on `file`."""
        actions = (self.get_action(file, keyword) for keyword in {a.keyword for a in self.actions})
        return {
            action.keyword: action.verdict
            for action in filter(None, actions)
            if action.verdict is not None and action.closed_at is None
        }

    def get_export(self, file):
        return apply_verdicts(file.keywords, self.get_pending(file))

    def observe(self):
        """Close the decisions that the files agree with."""
        for file in self.files:
            for keyword, verdict in self.get_pending(file).items():
                if (keyword in file.keywords) == verdict:
                    self._close(file, keyword, verdict)

    def decide(self, file, keyword, verdict):
        now = self._touch(file, keyword)
        self.actions.append(Action(file, keyword, verdict, now, now))

    def undo_action(self):
        """Undo the action that was first made last, and return whether there was one."""
        action = self._find_action_to_undo()
        if action:
            action.undone_at = self._touch(action.file, action.keyword)
        return action is not None

    def redo_action(self):
        undone = [a for a in self.actions if a.undone_at is not None and a.file in self.files]
        action = max(undone, key=lambda action: action.undone_at, default=None)
        latest = self._find_action_to_undo()
        if action is None or (latest and latest.first_made_at > action.undone_at):
            return False
        action.made_at = self._touch(action.file, action.keyword)
        action.closed_at = action.undone_at = None
        return True

    def is_outdated(self, file, verdicts, planned_at):
        return any(self.changed_at.get((file, keyword), -1) > planned_at for keyword in verdicts)

    def write(self, changes, planned_at):
        for file, verdicts in changes.items():
            file.keywords = apply_verdicts(file.keywords, verdicts)
            for keyword, verdict in verdicts.items():
                self._close(file, keyword, verdict)
        self.applies.append(Apply(planned_at, changes))

    def revert(self, apply):
        """Revert what `apply` wrote, except for what the user has changed since."""
        for file, verdicts in apply.changes.items():
            for keyword, verdict in verdicts.items():
                if (keyword in file.keywords) == verdict:
                    file.keywords = apply_verdicts(file.keywords, {keyword: not verdict})
                    self._touch(file, keyword)
                    for action in self._list_actions(file, keyword, verdict):
                        if action.closed_at is not None and action.closed_at > apply.planned_at:
                            action.closed_at = None

    def _find_action_to_undo(self):
        in_effect = (a for a in reversed(self.actions) if a.undone_at is None)
        return next((action for action in in_effect if action.file in self.files), None)

    def _list_actions(self, file, keyword, verdict):
        key = file, keyword, verdict
        return [a for a in self.actions if (a.file, a.keyword, a.verdict) == key]

    def _close(self, file, keyword, verdict):
        now = self._touch(file, keyword)
        for action in self._list_actions(file, keyword, verdict):
            action.closed_at = now if action.closed_at is None else action.closed_at

    def _touch(self, file, keyword):
        self.changed_at[file, keyword] = next(self.clock)
        return self.changed_at[file, keyword]


def apply_verdicts(keywords, verdicts):
    return {k for k in keywords | verdicts.keys() if verdicts.get(k, True)}
