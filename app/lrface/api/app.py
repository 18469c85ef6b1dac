"""The ASGI application."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version
from typing import Any, Protocol

from anyio import to_thread
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from lrface.api import metrics, pages, replies
from lrface.api.compreface import embeddings, images, subjects
from lrface.api.gate.authentication import Authentication
from lrface.api.gate.limits import Limits
from lrface.api.gate.recording import Recording
from lrface.api.routes import cameras, gallery, groups, operations, recognition, sightings, training, videos
from lrface.api.shortcut import Shortcut
from lrface.api.threads import Threads
from lrface.services.context import Context
from lrface.settings import Settings


class Background(Protocol):
    """What runs beside the routes for as long as they are served, and owns their context."""

    context: Context

    def stop(self) -> None: ...


def create_app(settings: Settings, start_background: Callable[[Settings], Background]) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        background = start_background(settings)
        metrics.read_from(background.context)
        yield {"context": background.context, "threads": Threads.create()}
        await to_thread.run_sync(background.stop)

    app: FastAPI = FastAPIOffline(
        title="lrface",
        version=version("lrface"),
        description="Names faces of 12 to 32 pixels. Press **Authorize** and paste an API key first.",
        servers=[{"url": ".", "description": "This service"}],
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        # Spans would carry paths, and so names, to any collector that the environment mentions.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        # A redirect would turn DELETE /subjects/, from an empty name, into a request about everybody.
        redirect_slashes=False,
    )
    routes = {route.path: route for route in recognition.router.routes if isinstance(route, APIRoute)}
    app.add_middleware(Shortcut, routes["/identify"])
    _add_gate(app, settings)
    replies.handle_errors(app)
    for native in (recognition, groups, videos, gallery, cameras, sightings, training, operations):
        app.include_router(native.router, responses=replies.ERRORS)
    for compatible in (images, embeddings, subjects):
        app.include_router(compatible.router, responses={"4XX": {"description": "CompreFace's {message, code}"}})
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=pages.WEB))
    _document_key(app)
    return app


def _add_gate(app: FastAPI, settings: Settings) -> None:
    """A request meets the last one first."""
    app.add_middleware(Limits, settings)
    app.add_middleware(Authentication)
    app.add_middleware(Recording)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in settings.cors_origins],
            allow_methods=["*"],
            allow_headers=["Authorization", "X-API-Key", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )


def _document_key(app: FastAPI) -> None:
    """The gate checks keys before routing, so no route declares them."""
    generate = app.openapi

    @cache
    def with_key() -> dict[str, Any]:
        schema = generate()
        schema["components"]["securitySchemes"] = {"key": {"type": "apiKey", "in": "header", "name": "X-API-Key"}}
        return {**schema, "security": [{"key": []}]}

    app.openapi = with_key  # type: ignore[method-assign]
