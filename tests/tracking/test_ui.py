"""`graphclust ui`, seen through headless Chromium."""

import re
import socket
import subprocess
import sys

import psutil
import pytest
import requests
from playwright.sync_api import expect

import graphclust

METHODS = {"kmeans": {}, "ssgc": {}, "gae": {"epochs": 20}}
TIMEOUT_MILLISECONDS = 30_000
# Returns the text that stands level with a metric's name, in the first column of values.
VALUE_BESIDE = """name => {
    const [names, values] = document.querySelectorAll(".ReactVirtualized__Grid");
    const top = cell => Math.round(cell.getBoundingClientRect().top);
    const label = [...names.firstChild.children].find(cell => cell.innerText.trim() === name);
    return [...values.firstChild.children].find(cell => top(cell) === top(label))?.innerText;
}"""


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 2400, "height": 900})
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    page.set_default_timeout(TIMEOUT_MILLISECONDS)
    yield page
    page.close()


def check_the_table_of_runs(page):
    for column in ("Dataset", "method", "score"):
        header = page.get_by_role("columnheader").filter(has_text=column)
        expect(header.last).to_be_visible()
    expect(page.get_by_text("3 matching runs")).to_be_visible()
    # The button that opens the assistant's panel is there only while the panel is closed.
    expect(page.locator(".assistant-fab-label")).to_be_attached()
    expect(page.get_by_placeholder("Ask a question")).to_be_hidden()


def compare_all_runs(page, results):
    page.locator(".ag-header-select-all input").first.check()
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.get_by_text("Comparing 3 Runs")).to_be_visible()
    for name, result in results.items():
        expect(page.get_by_role("cell", name=f"{name}-demo")).to_be_visible()
        expect(page.locator("body")).to_contain_text(str(round(result.metrics["nmi"], 3)))


def scroll_to_the_last_metrics(page, first_result):
    names, values = page.locator(".ReactVirtualized__Grid").all()
    values.hover()
    page.mouse.wheel(0, 1000)
    expect(names.get_by_text("score", exact=True)).to_be_in_viewport()
    nmi = str(round(first_result.metrics["nmi"], 3))
    page.wait_for_function(f"({VALUE_BESIDE})('nmi') === '{nmi}'")


def find_a_run_and_open_its_loss_plot(page):
    search_box = page.get_by_placeholder(re.compile("metrics.rmse"))
    search_box.fill("tags.method = 'gae' and tags.dataset = 'demo'")
    search_box.press("Enter")
    expect(page.get_by_text("1 matching run")).to_be_visible()
    page.get_by_role("link", name="gae-demo").click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("loss.png").click()
    page.wait_for_function(
        "[...document.images].some(i => i.src.startsWith('blob:') && i.naturalWidth > 300)"
    )


def go_back_to_the_table(page):
    page.get_by_role("link", name="graphclust").last.click()
    check_the_table_of_runs(page)


def local_addresses(processes):
    return {
        connection.laddr.ip for process in processes for connection in process.net_connections()
    }


def test_three_methods_are_compared_and_a_plot_is_opened(page, cli, free_port):
    results = {name: graphclust.run(name, params=params) for name, params in METHODS.items()}
    port = free_port()
    command = [sys.executable, "-m", "graphclust", "ui", "--port", str(port)]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            address = ui.stdout.readline().split()[-1]
            page.goto(address)
            check_the_table_of_runs(page)
            compare_all_runs(page, results)
            scroll_to_the_last_metrics(page, first_result=results["gae"])
            page.goto(address)
            find_a_run_and_open_its_loss_plot(page)
            go_back_to_the_table(page)

            # MLflow's guard against DNS rebinding is on, as it is under `mlflow server`.
            renamed = requests.get(f"http://127.0.0.1:{port}/", headers={"Host": "other.invalid"})
            assert renamed.status_code == 403
            assert local_addresses(ui.children(recursive=True)) == {"127.0.0.1"}
            assert f"Port {port} is in use" in cli("ui", "--port", port).stderr
        finally:
            ui.terminate()
    # Ending the command has stopped the server too.
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port)) != 0
