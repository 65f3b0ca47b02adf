"""The page's server. Only this machine can reach it, and only with the address that it prints."""

import secrets
import socket
from functools import partial
from importlib.resources import files

import uvicorn
from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from aedtk.errors import UserError
from aedtk.review.judging.api import CALLS, Api
from aedtk.review.judging.session import OutdatedError

LOOPBACK = "127.0.0.1"
LARGEST_REQUEST = 1 << 14
TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = [
    ("Content-Security-Policy", POLICY),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),  # the address holds the token
    ("Cache-Control", "no-store"),
]


_ARGUMENTS = TypeAdapter(dict[str, object])


class Server:
    """Listens from the moment that it is made. A port of 0 is any free one."""

    def __init__(self, api: Api, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise UserError(f"--port {port}: {error.strerror}. Choose another.") from None
        # Otherwise each reply waits for the browser to acknowledge its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.api, port, token = api, self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self.address = f"http://{LOOPBACK}:{port}/{token}/"
        self._page = {file.name: file for file in (files(__package__) / "page").iterdir()}
        routes = [
            Route(f"/{token}/", self._file),
            Route(f"/{token}/{{name}}", self._file),
            Route(f"/{token}/api/{{name}}", self._call, methods=["POST"]),
        ]
        app = Starlette(routes=routes, middleware=[Middleware(_guard, port, token)])
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="off",
            log_level="warning",
            proxy_headers=False,
            headers=HEADERS,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Until `stop` or a signal."""
        try:
            self._server.run([self._socket])
        finally:
            self.api.retrainer.stop()

    def stop(self) -> None:
        self._server.should_exit = True

    async def _file(self, request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in self._page:
            return PlainTextResponse("Not found", 404)
        return Response(self._page[name].read_bytes(), media_type=TYPES[name.rpartition(".")[2]])

    async def _call(self, request: Request) -> Response:
        name, length = request.path_params["name"], request.headers.get("content-length", "")
        if name not in CALLS or not length.isdecimal() or int(length) > LARGEST_REQUEST:
            return JSONResponse({"error": "The server doesn't know this request."}, 400)
        try:
            arguments = _ARGUMENTS.validate_json(await request.body())
            return JSONResponse(
                await run_in_threadpool(partial(getattr(self.api, name), **arguments))
            )
        except ValidationError:
            return JSONResponse({"error": "The server can't read this request."}, 400)
        except (UserError, OSError) as error:
            return JSONResponse(
                {"error": str(error)}, 409 if isinstance(error, OutdatedError) else 422
            )


def _guard(app: ASGIApp, port: int, token: str) -> ASGIApp:
    """Host stops a site whose name leads to this machine, and Origin one that posts to it."""
    hosts = {f"{name}:{port}" for name in (LOOPBACK, "localhost")}

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers, given = Headers(scope=scope), f"{scope['path']}/".split("/")[1]
        own = f"http://{headers.get('host')}"
        is_allowed = (
            headers.get("host") in hosts
            and headers.get("origin", own if scope["method"] == "GET" else None) == own
            and secrets.compare_digest(given.encode(errors="replace"), token.encode())
        )
        refusal = PlainTextResponse("Open the whole address that `aedtk review` printed.", 403)
        await (app if is_allowed else refusal)(scope, receive, send)

    return guarded
