"""A server on loopback, and a real browser."""

import re

import pytest
from browsing import User, chromium, serving
from playwright.sync_api import expect
from support import program


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("app")


@pytest.fixture(scope="session")
def port(home):
    log = home.with_suffix(".log")
    with log.open("w") as errors, serving(home, errors) as port:
        yield port
    assert "most recent call" not in log.read_text()


@pytest.fixture(scope="module")
def browser():
    program("chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, port, folder):
    """Opens the page, which must then raise no error and ask nothing of any other host."""
    contexts, requests, errors = [], [], []

    def opened(locale="en-US", width=1280):
        size, allowed = {"width": width, "height": 900}, ["clipboard-read", "clipboard-write"]
        contexts.append(context := browser.new_context(locale=locale, viewport=size, permissions=allowed))
        context.on("request", lambda request: requests.append(request.url))
        context.on("weberror", lambda event: errors.append(event.error))
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.locator(".drop")).to_be_visible()
        return User(page, folder)

    yield opened
    assert not errors and all(each.pages[0].title() == "kernelfit" for each in contexts)
    assert all(re.match(rf"(blob:)?http://127\.0\.0\.1:{port}/|data:|about:", url) for url in requests)
    for context in contexts:
        context.close()


@pytest.fixture
def user(visit):
    return visit()
