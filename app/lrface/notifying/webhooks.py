"""Post a signed message, as the Standard Webhooks specification describes."""

import base64
import hmac
import time

import httpx

from lrface.errors import BadInputError, UnavailableError

_PREFIX = "whsec_"


def signature(secret: str, message_id: str, timestamp: int, body: bytes) -> str:
    """The key is the base64 after whsec_, or else the secret itself."""
    key = secret.encode()
    if secret.startswith(_PREFIX):
        try:
            key = base64.b64decode(secret.removeprefix(_PREFIX) + "==")
        except ValueError:
            raise BadInputError("invalid_field", f"LRFACE_WEBHOOK_SECRET: base64 must follow {_PREFIX}.") from None
    return "v1," + base64.b64encode(hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")).decode()


def send_webhook(url: str, secret: str, message_id: str, body: bytes, timeout: float = 10) -> None:
    """`body` is JSON. Keep `message_id` when trying again, so that the receiver can drop a repeat.

    No error repeats the address, whose path is often a secret too.
    """
    timestamp = int(time.time())
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "lrface",
        "Webhook-Id": message_id,
        "Webhook-Timestamp": str(timestamp),
        "Webhook-Signature": signature(secret, message_id, timestamp, body),
    }
    try:
        address = httpx.URL(url)
        auth = httpx.BasicAuth(address.username, address.password) if address.userinfo else None
        request = httpx.Request(
            "POST", address, headers=headers, content=body, extensions={"timeout": httpx.Timeout(timeout).as_dict()}
        )
        # A bare transport follows no redirect, reads no reply's body, and does not log the address as a client does.
        with httpx.HTTPTransport() as transport:
            reply = transport.handle_request(next(auth.auth_flow(request)) if auth else request)
            reply.close()
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise UnavailableError("webhook_failed", f"The receiver was not reached ({type(error).__name__}).") from None
    if not reply.is_success:
        raise UnavailableError("webhook_failed", f"The receiver answered {reply.status_code}.")
