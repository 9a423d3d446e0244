"""Rejects request bodies that FastAPI would ignore, which would run a route with its defaults."""

from fastapi import HTTPException, Request


async def reject_unknown_fields(request: Request) -> None:
    """Raise a 422 error unless the body is empty, or is JSON with only the route's fields."""
    if not await request.body():
        return
    if not request.headers.get("content-type", "").lower().startswith("application/json"):
        raise HTTPException(422, "Send the body as JSON, with `Content-Type: application/json`.")
    try:
        body = await request.json()
    except ValueError as error:
        raise HTTPException(422, f"The body is not valid JSON: {error}") from error
    fields = [parameter.alias for parameter in request.scope["route"].dependant.body_params]
    if isinstance(body, dict) and (unknown_fields := sorted(body.keys() - fields)):
        raise HTTPException(
            422,
            f"Unknown field {unknown_fields[0]!r}. This route's body has "
            f"{', '.join(fields) or 'no fields'}.",
        )
