from functools import cache

import pytest
from playwright.sync_api import sync_playwright

from tests.api import Api
from tests.conftest import need
from tests.page.visitor import OFFLINE, Visitor
from tests.servers import VISITOR_KEYS

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True},
}
_unused_keys = iter(VISITOR_KEYS)


@pytest.fixture
def key():
    """Of an owner who has nothing saved."""
    return next(_unused_keys)


@pytest.fixture
def api(service, key):
    caller = Api(service)
    caller.session.headers["Authorization"] = f"Bearer {key}"
    return caller


@pytest.fixture(scope="module")
def at_screen(service):
    """Gives the one visitor at each size of screen."""
    path = need("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield cache(lambda screen: Visitor(browser.new_context(**SCREENS[screen]), service.url))


@pytest.fixture
def visitor(at_screen, key):
    """Every test ends with a clean console, and with no request having left the service."""
    visitor = at_screen("desktop").start_afresh(key)
    yield visitor
    visitor.check()


@pytest.fixture(params=SCREENS)
def anyone(request, at_screen, key):
    """A visitor at a desktop, and then one at a phone."""
    visitor = at_screen(request.param).start_afresh(key)
    yield visitor
    visitor.check()
