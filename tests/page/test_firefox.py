"""What browsers are most likely to do differently, once in Firefox.

Playwright drives only its own build of Firefox, so this uses Selenium.
"""

import pytest
from selenium import webdriver
from selenium.webdriver.support import expected_conditions as once
from selenium.webdriver.support.wait import WebDriverWait

from tests.conftest import need
from tests.servers import until

FRAME_FITS = """const frame = document.querySelector("#report");
    const root = frame?.contentDocument.documentElement;
    return root?.querySelector("h1") && Math.abs(frame.clientHeight - root.offsetHeight) < 4;"""


@pytest.fixture
def firefox(tmp_path):
    options = webdriver.FirefoxOptions()
    options.binary_location = need("firefox-esr", "firefox")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)  # the service's address is numeric
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(need("geckodriver"))) as browser:
        yield browser


def test_the_frame_a_download_and_back_after_forget_key(firefox, service, key, tmp_path):
    wait = WebDriverWait(firefox, 60, 0.1)

    def shown(selector):
        return wait.until(once.element_to_be_clickable(("css selector", selector)))

    firefox.get(f"{service.url}/#files")
    shown("#key").send_keys(key, webdriver.Keys.ENTER)
    shown("[data-file='cohort.csv']").click()
    shown("#kinds [value=z-scores]").click()
    shown("#run").click()
    wait.until(lambda _: firefox.execute_script(FRAME_FITS))
    shown("#main-download button").click()
    until(lambda: "GENE1-1" in (tmp_path / "z-scores-scores.csv").read_text(), ignoring=[OSError])

    shown("[href='#child']").click()
    shown("#forget").click()
    shown("#key")
    firefox.back()
    wait.until(once.url_contains("#job_"))
    shown("#key")
    assert "cohort.csv (simulated)" not in firefox.page_source
