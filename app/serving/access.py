"""Which requests may reach a session."""

from typing import Any

from bokeh.server.auth_provider import AuthProvider
from tornado.web import HTTPError, RequestHandler


class OpenAccess(AuthProvider):
    """Admits anyone. Bokeh asks this before it makes or joins a session, so it also refuses unwanted requests."""

    def __init__(self, prefix: str) -> None:
        self._embedding_paths = f"{prefix}/autoload.js", f"{prefix}/metadata"
        super().__init__()

    def visitor(self, handler: RequestHandler) -> str | None:
        """None sends the request to the login."""
        return "visitor"

    @property
    def get_user(self) -> Any:
        def checked(handler: RequestHandler) -> str | None:
            request = handler.request
            # Two visitors could share a named session.
            named = any(name.lower().startswith("bokeh-") for name in (*request.query_arguments, *request.headers))
            if named or request.path.startswith(self._embedding_paths):
                raise HTTPError(404)
            return self.visitor(handler)

        return checked

    @property
    def login_url(self) -> str:
        return "/login"
