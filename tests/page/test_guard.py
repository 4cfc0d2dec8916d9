"""The server answers only to the person at this computer."""

import http.client

import pytest


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/en", {}, 200),
        ("GET", "/", {"Host": "other.example"}, 403),
        ("GET", "/", {"Origin": "http://other.example"}, 403),
        ("GET", "/_nicegui_ws/socket.io/?EIO=4&transport=polling", {"Origin": "null"}, 403),
        (
            "GET",
            "/_nicegui_ws/socket.io/?EIO=4&transport=websocket",
            {
                "Origin": "http://other.example",
                "Connection": "Upgrade",
                "Upgrade": "websocket",
                "Sec-WebSocket-Version": "13",
                "Sec-WebSocket-Key": "A" * 22 + "==",
            },
            403,
        ),
        ("POST", "/", {"Content-Length": "999999999"}, 413),
    ],
)
def test_foreign_and_oversized_requests_are_refused(port, method, path, headers, status):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request(method, path, headers=headers)
    assert connection.getresponse().status == status
