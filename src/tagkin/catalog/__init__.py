"""What tagkin keeps between runs: decisions and the undo journal as data, the rest as cache."""
