"""The decision log, the tracking of the files that it refers to, and its one resolver."""
