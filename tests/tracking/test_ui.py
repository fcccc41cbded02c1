"""`graphclust ui`, seen through headless Chromium."""

import re
import shutil
import socket
import subprocess
import sys

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import graphclust

METHODS = {"kmeans": {}, "ssgc": {}, "gae": {"epochs": 20}}


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    closed = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=closed)
        page = browser.new_page(viewport={"width": 2400, "height": 900})
        expect.set_options(timeout=30_000)
        page.set_default_timeout(30_000)
        yield page
        browser.close()


def test_three_methods_are_compared_and_a_plot_is_opened(page, cli, free_port):
    results = {name: graphclust.run(name, params=params) for name, params in METHODS.items()}
    command = [sys.executable, "-m", "graphclust", "ui", "--port", str(port := free_port())]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            page.goto(address := ui.stdout.readline().split()[-1])
            for column in ("Dataset", "method", "score"):
                header = page.get_by_role("columnheader").filter(has_text=column)
                expect(header.last).to_be_visible()
            expect(page.get_by_text("3 matching runs")).to_be_visible()

            page.locator(".ag-header-select-all input").first.check()
            page.get_by_role("button", name="Compare", exact=True).click()
            expect(page.get_by_text("Comparing 3 Runs")).to_be_visible()
            for name, result in results.items():
                expect(page.get_by_role("cell", name=f"{name}-demo")).to_be_visible()
                expect(page.locator("body")).to_contain_text(str(round(result.metrics["nmi"], 3)))

            page.goto(address)
            search = page.get_by_placeholder(re.compile("metrics.rmse"))
            search.fill("tags.method = 'gae' and tags.dataset = 'demo'")
            search.press("Enter")
            expect(page.get_by_text("1 matching run")).to_be_visible()
            page.get_by_role("link", name="gae-demo").click()
            page.get_by_role("tab", name="Artifacts").click()
            page.get_by_text("loss.png").click()
            page.wait_for_function(
                "[...document.images].some(i => i.src.startsWith('blob:') && i.naturalWidth > 300)"
            )

            family = ui.children(recursive=True)
            sockets = [each for process in family for each in process.net_connections()]
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
            assert f"Port {port} is in use" in cli("ui", "--port", port).stderr
        finally:
            ui.terminate()
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port)) != 0
