"""One module for each command: functions of a `Workspace`, and their result types."""
