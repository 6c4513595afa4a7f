"""Someone at the page, in a real browser."""

import json
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-site-isolation-trials",  # or each report's frame would start a process
]
PATIENCE_MS = 60_000

expect.set_options(timeout=PATIENCE_MS)


class Visitor:
    """Notes every request and every line of the console."""

    def __init__(self, context, url):
        self.page, self.url, self.key = context.new_page(), url, None
        self.requests, self.console = [], []
        self.page.set_default_timeout(PATIENCE_MS)
        context.on("request", lambda request: self.requests.append(request.url))
        self.page.on("console", lambda message: self.console.append(message.text))
        self.page.on("pageerror", lambda error: self.console.append(str(error)))
        self.report = self.page.frame_locator("#report")

    def start_afresh(self, key):
        """In the same tab, since opening another takes longer than most tests."""
        self.page.unroute_all()
        self.page.evaluate("location.host && sessionStorage.clear()")
        self.page.goto("about:blank")
        self.key, self.requests, self.console = key, [], []
        return self

    def enter(self, place="files"):
        self.page.goto(f"{self.url}/#{place}" if place else self.url)
        self.page.get_by_label("API key").fill(self.key)
        self.press("Continue")
        expect(self.page.locator("#tabs")).to_be_visible()
        return self

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def pick(self, **texts):
        files = [
            {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
            for name, text in texts.items()
        ]
        self.page.locator("#picker").set_input_files(files)

    def has_read(self, text):
        expect(self.page.locator("#read-status")).to_contain_text(text)

    def column(self, header):
        return self.page.locator("#columns").get_by_label(header, exact=True)

    def choose(self, kind):
        self.page.locator(f"#kinds [value={kind}]").check()
        expect(self.page.locator("#run")).to_be_visible()

    def option(self, label):
        return self.page.locator("#options").get_by_label(label, exact=True)

    def selector(self, label):
        return self.page.locator("#selection").get_by_label(label, exact=True)

    def submit(self):
        with self.page.expect_response(lambda answer: answer.status == 202) as answer:
            self.press("Run")
        self.job = answer.value.json()["id"]
        self.page.wait_for_url(f"**/#{self.job}")
        return self

    def run(self):
        self.submit().has_report()
        return self

    def has_report(self):
        expect(self.page.locator("#report")).to_be_visible()
        expect(self.report.locator("h1")).to_be_visible()

    def download(self, name):
        """The file's name and its content."""
        if "#job_" in self.page.url and self.page.locator("#downloads:not([open])").count():
            self.page.get_by_text("Downloads", exact=True).click()
        with self.page.expect_download() as download:
            self.press(name)
        return download.value.suggested_filename, Path(download.value.path()).read_bytes()

    def result(self):
        return json.loads(self.download("Full result JSON")[1])

    def confirm(self, action):
        self.page.locator("#confirm").get_by_role("button", name=action).click()

    def is_accessible(self):
        """No serious finding from axe, and nothing that makes the page scroll sideways."""
        options = {"iframes": False, "resultTypes": ["violations"]}
        found = Axe().run(self.page, options=options).response["violations"]
        serious = [one for one in found if one["impact"] in ("serious", "critical")]
        assert [(one["id"], one["nodes"][0]["html"]) for one in serious] == []
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def was_refused(self, status):
        """Chromium itself logs each refusal. Take one that the test has asked for off the log."""
        self.console.remove(next(line for line in self.console if f"status of {status}" in line))

    def check(self):
        assert self.console == []
        inside = (f"{self.url}/", f"blob:{self.url}/", "data:")
        assert [url for url in self.requests if not url.startswith(inside)] == []
        assert [url for url in self.requests if self.key in url] == []
