"""The review web app: a JSON API over `Library.review`, and its single-page client."""
