import pytest
from playwright.sync_api import sync_playwright

from tests.api import Api
from tests.conftest import need
from tests.page.visitor import OFFLINE, Visitor
from tests.servers import KEYS


@pytest.fixture(scope="module")
def browser():
    path = need("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def visitor(browser, service):
    """Every test ends with a clean console, and with no request having left the service."""
    with browser.new_context() as context:
        visitor = Visitor(context, service.url, KEYS["ada"])
        yield visitor
        visitor.check()


@pytest.fixture(scope="module")
def api(service):
    return Api(service)
