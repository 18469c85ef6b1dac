"""Take the busiest route's requests straight to it. FastAPI's way there costs a tenth of a small snapshot's time."""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send


class Shortcut:
    def __init__(self, app: ASGIApp, route: APIRoute) -> None:
        """The route must take nothing but the request, and give a `Response`. The gate answers its errors."""
        self._app, self._route, self._methods = app, route, route.methods or ()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] == self._route.path and scope["method"] in self._methods:
            scope["route"] = self._route
            reply = await self._route.endpoint(Request(scope, receive))
            await reply(scope, receive, send)
        else:
            await self._app(scope, receive, send)
