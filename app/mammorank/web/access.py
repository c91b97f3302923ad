"""Who is calling a route, and whether they may."""

from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from mammorank.accounts.roles import Action, Caller
from mammorank.accounts.tokens import token_holder
from mammorank.errors import Code, Refusal
from mammorank.service import Service

_bearer = HTTPBearer(auto_error=False, description="From `mammorank token create`.")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Running = Annotated[Service, Depends(_service)]


def allowed_to(action: Action) -> Any:
    """A dependency that gives the caller, if their role allows `action`."""

    def caller(
        service: Running,
        credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
    ) -> Caller:
        found = credentials and token_holder(service.database, credentials.credentials)
        if not found:
            raise Refusal(
                Code.UNAUTHENTICATED,
                "send Authorization: Bearer with a token from `mammorank token create`.",
            )
        if not found.may(action):
            raise Refusal(
                Code.FORBIDDEN,
                f"the {found.role} role may not {action.value}. Use a token with another role.",
            )
        return found

    return Depends(caller)
