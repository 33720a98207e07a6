"""An optional login with one shared password."""

import hashlib
import hmac
import mmap
import time
from typing import Any

import numpy as np
from tornado.web import RequestHandler

from ..assets import asset
from ..text.markup import text
from .access import OpenAccess

_COOKIE = "psdcore-login"
_DAYS = 7
# More wrong passwords than this in a minute, from everyone together, pause all logins.
_WRONG_A_MINUTE = 60


def cookie_secret(password: str) -> str:
    """A secret derived from the password, so that replicas and restarts agree and a new password ends old logins."""
    return hashlib.scrypt(password.encode(), salt=b"psdcore login cookie", n=1 << 14, r=8, p=1).hex()


class PasswordLogin(OpenAccess):
    def __init__(self, password: str, prefix: str) -> None:
        self._password, self._home = password, f"{prefix}/"
        # The times of the last wrong passwords, in memory that all the server's processes share.
        self._wrong = np.frombuffer(mmap.mmap(-1, 8 * _WRONG_A_MINUTE))
        self._wrong[:] = -np.inf
        super().__init__(prefix)

    def visitor(self, handler: RequestHandler) -> str | None:
        return (handler.get_signed_cookie(_COOKIE, max_age_days=_DAYS) or b"").decode() or None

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
        if time.monotonic() - self._wrong.min() < 60:
            self._show(handler, 429, "Too many wrong passwords. Try again in a minute.")
        elif not hmac.compare_digest(given.encode(), self._password.encode()):
            self._wrong[self._wrong.argmin()] = time.monotonic()
            self._show(handler, 401, "That is not the password.")
        else:
            secure = "https" in (handler.request.protocol, handler.request.headers.get("X-Forwarded-Proto"))
            handler.set_signed_cookie(
                _COOKIE, "visitor", _DAYS, path=self._home, httponly=True, samesite="Lax", secure=secure
            )
            # Only the link's query is kept, so that a login cannot lead to another site.
            query = handler.get_query_argument("next", "").partition("?")[2]
            handler.redirect(self._home + (f"?{query}" if query.isprintable() and query.isascii() and query else ""))
