"""Publish to an MQTT broker."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from lrface.errors import BadInputError, UnavailableError

PORTS = {"mqtt": 1883, "mqtts": 8883}


class Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


def publish(url: str, messages: Sequence[Message], timeout: float = 10) -> None:
    """Returns once the broker at mqtt[s]://user:password@host:port has acknowledged every message.

    paho's own `publish.multiple` would wait for ever on a broker that stops answering.
    """
    client, host, port = _client_for(url)
    client.connect_timeout, deadline = timeout, time.monotonic() + timeout
    answers: list[ReasonCode] = []
    client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(reason)

    def run_until(done: Callable[[], bool]) -> None:
        while not done():
            if (left := deadline - time.monotonic()) <= 0:
                raise _failed("it does not answer")
            if client.loop(left) and not done():
                raise _failed("it closed the connection")

    try:
        # The keep-alive is also paho's limit on a TLS handshake.
        client.connect(host, port, keepalive=max(1, round(timeout)))
        run_until(lambda: bool(answers))
        if answers[0].is_failure:
            raise _failed(str(answers[0]).lower())
        sent = [client.publish(topic, payload, qos=1, retain=retain) for topic, payload, retain in messages]
        run_until(lambda: all(each.is_published() for each in sent))
    except (OSError, UnicodeError, RuntimeError) as error:  # the last is how paho says that a send failed
        raise _failed(type(error).__name__) from None
    finally:
        client.disconnect()


def _client_for(url: str) -> tuple[Client, str, int]:
    try:
        address = urlsplit(url)
        port = address.port or PORTS[address.scheme]
    except ValueError, KeyError:
        address = None
    if not address or address.scheme not in PORTS or not address.hostname:
        raise BadInputError(
            "invalid_field", "LRFACE_MQTT_URL must look like mqtt://user:password@host:1883, or mqtts://."
        )
    client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
    if address.username:
        client.username_pw_set(unquote(address.username), unquote(address.password or ""))
    if address.scheme == "mqtts":
        client.tls_set()
    return client, address.hostname, port


def _failed(reason: str) -> UnavailableError:
    return UnavailableError("mqtt_failed", f"The broker did not take the message: {reason}.")
