import base64
import logging
import socket
import traceback

import pytest

from lrface.errors import UnavailableError
from lrface.notifying.webhooks import send_webhook, signature
from tests.support.webhooks import Receiver

BODY = '{"subject": "Zoë"}'.encode()


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


def test_the_signature_is_that_of_standard_webhooks():
    secret, message_id = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek"
    expected = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    assert signature(secret, message_id, 1614265330, b'{"test": 2432232314}') == expected


@pytest.mark.parametrize(
    "secret", ["whsec_" + base64.b64encode(bytes(range(32))).decode(), "a pass phrase"], ids=["made", "typed"]
)
def test_a_receiver_can_check_who_sent_it(receiver, secret):
    send_webhook(receiver.url, secret, "first", BODY)
    (delivery,) = receiver.deliveries
    assert (delivery.json(), delivery.headers["Webhook-Id"]) == ({"subject": "Zoë"}, "first")
    assert delivery.signed_with(secret)
    assert not delivery.signed_with("another secret")


@pytest.mark.parametrize("status", [302, 307, 404, 500])
def test_anything_but_success_raises_and_no_redirect_is_followed(receiver, status):
    receiver.status = status
    with pytest.raises(UnavailableError, match=str(status)):
        send_webhook(receiver.url, "secret", "first", BODY)
    assert [delivery.path for delivery in receiver.deliveries] == ["/hook"]


def test_the_address_reaches_no_log_and_its_password_is_sent(receiver, caplog):
    caplog.set_level(logging.DEBUG)
    send_webhook(receiver.url.replace("//", "//me:p%40ss@") + "/token-91c", "secret", "first", BODY)
    assert receiver.deliveries[0].headers["Authorization"] == "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert "token-91c" not in caplog.text


def test_a_silent_receiver_times_out_without_the_address_in_the_error():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/token-91c"
        with pytest.raises(UnavailableError, match="Timeout") as caught:
            send_webhook(url, "secret", "first", BODY, timeout=0.1)
    assert "token-91c" not in "".join(traceback.format_exception(caught.value))
