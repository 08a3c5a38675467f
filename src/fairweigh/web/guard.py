"""Who may talk to the server, and what a browser may do with its answers."""

import secrets

from flask import Flask, Response, abort, request

HOST = "127.0.0.1"

PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# A report holds users' text, so it may run no script even when it is opened on its own.
REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"
_HEADERS = {
    "Content-Security-Policy": PAGE_POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def guard(app: Flask, token: str) -> None:
    """Answer only this machine's own page, whose addresses all start with the token.

    The token is not kept in a cookie, which a browser would send to every other port of this machine too.
    """
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]

    @app.before_request
    def admit() -> None:
        own = f"http://{request.host}"  # Reading the host checks it.
        if request.headers.get("Origin", own) != own:
            abort(403, "Only fairweigh's own page may ask this.")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, 'Open the whole address that "fairweigh app" printed. It changes at each launch.')

    @app.after_request
    def restrict(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response
