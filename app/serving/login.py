"""An optional login with one shared password."""

import hashlib
import hmac
import time
from collections import deque
from typing import Any

from bokeh.server.auth_provider import AuthProvider
from tornado.web import RequestHandler

from ..assets import asset
from ..text.markup import text

_COOKIE = "psdcore-login"
_DAYS = 7
# More wrong passwords than this in a minute, from everyone together, pause all logins.
_WRONG_A_MINUTE = 60


def cookie_secret(password: str) -> str:
    """A secret derived from the password, so that replicas and restarts agree and a new password ends old logins."""
    return hashlib.scrypt(password.encode(), salt=b"psdcore login cookie", n=1 << 14, r=8, p=1).hex()


class PasswordLogin(AuthProvider):
    def __init__(self, password: str, prefix: str) -> None:
        self._password, self._home = password, f"{prefix}/"
        self._wrong: deque[float] = deque(maxlen=_WRONG_A_MINUTE)
        super().__init__()

    @property
    def get_user(self) -> Any:
        return lambda handler: (handler.get_signed_cookie(_COOKIE, max_age_days=_DAYS) or b"").decode() or None

    @property
    def login_url(self) -> str:
        return "/login"

    @property
    def login_handler(self) -> Any:
        login = self

        class Handler(RequestHandler):
            def get(self) -> None:
                login._show(self, 200, "")

            def post(self) -> None:
                login._attempt(self)

        return Handler

    def _show(self, handler: RequestHandler, status: int, message: str) -> None:
        handler.set_status(status)
        handler.write(asset("login.html").replace("MESSAGE", text(message)))

    def _attempt(self, handler: RequestHandler) -> None:
        given = handler.get_body_argument("password", "", strip=False)
        if len(self._wrong) == _WRONG_A_MINUTE and time.monotonic() - self._wrong[0] < 60:
            self._show(handler, 429, "Too many wrong passwords. Try again in a minute.")
        elif not hmac.compare_digest(given.encode(), self._password.encode()):
            self._wrong.append(time.monotonic())
            self._show(handler, 401, "That is not the password.")
        else:
            secure = "https" in (handler.request.protocol, handler.request.headers.get("X-Forwarded-Proto"))
            handler.set_signed_cookie(
                _COOKIE, "visitor", _DAYS, path=self._home, httponly=True, samesite="Lax", secure=secure
            )
            # Only the link's query is kept, so that a login cannot lead to another site.
            query = handler.get_query_argument("next", "").partition("?")[2]
            handler.redirect(self._home + (f"?{query}" if query.isprintable() and query.isascii() and query else ""))
