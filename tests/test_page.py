"""The status page and the report, in a real browser."""

import re
import shutil
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import PATIENCE, refusal, run, until, write_graph

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A page that must show no error, and ask for nothing outside."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda request: request.url.startswith(("file:", "http://127.0.0.1:")) or faults.append(request))
    yield page
    page.close()
    assert not faults


def address_of(running):
    return until(lambda: re.search(r"http://127\.0\.0\.1:\d+/", running.said()))[0]


def test_the_live_page_shows_a_recovery_as_it_happens(start, page):
    write_graph("e.csv", 30_000, 150_000)
    running = start(
        "pagerank e.csv --iterations 99999999 --workers 3 --checkpoint saved --checkpoint-every 50 --status"
    )
    page.goto(address_of(running))
    for selector, text in [("#state", "computing: superstep"), ("#events", "checkpoint at"), ("#traffic", "B")]:
        expect(page.locator(selector)).to_contain_text(text, timeout=PATIENCE * 1000)
    running.workers(3)[0].kill()
    expect(page.locator("#events")).to_contain_text(re.compile("lost worker.*recovering 2 of"), timeout=PATIENCE * 1000)
    for title in ("Active vertices", "Messages", "Aggregator: change"):
        expect(page.locator("section", has_text=title).locator("svg polyline").first).to_be_attached()
    metrics = urllib.request.urlopen(address_of(running) + "metrics").read().decode()
    assert "pregolya_recoveries_total 1\n" in metrics and 'pregolya_phase{phase="computing"} 1\n' in metrics
    page.goto("about:blank")


def test_a_watched_run_that_loses_a_worker_gives_the_same_bytes(start, long_run):
    line, expected = long_run
    running = start(f"{line} --workers 3 --checkpoint saved --checkpoint-every 20 --report report.html")
    until(lambda: len(list(Path().glob("saved/*.json"))) > 1)
    running.workers(3)[0].kill()
    running.succeeds()
    assert Path("out.csv").read_bytes() == expected and "recovering 2 of" in Path("report.html").read_text()


def test_the_page_is_read_only_and_only_for_this_machine(start):
    Path("e.csv").write_text("1,2\n")
    address = address_of(start("pagerank e.csv --iterations 9999999999999 --status"))
    for request, status in [({"method": "POST"}, 405), ({"headers": {"Host": "example.org"}}, 403)]:
        with pytest.raises(urllib.error.HTTPError) as refused:
            urllib.request.urlopen(urllib.request.Request(address, **request))
        assert refused.value.code == status
    assert "cannot serve" in refusal(f"pagerank e.csv --status={address.split(':')[2].strip('/')}")


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("pagerank", "Largest by rank"),
        ("components --workers 2", "The largest of 1 component"),
        ("bfs --source 1", "Vertices by distance"),
        ("partition --partitions 2 --compare", "restream+low-degree"),
    ],
)
def test_a_report_is_one_file_in_which_names_stay_text(page, command, shown):
    name, id = "<img src=x onerror=alert(1)>.csv", "</td><script>alert(2)</script>"
    Path(name).write_text(f"src,dst\n1,{id}\n{id},2\n")
    first, *rest = command.split()
    assert run([first, name, *rest, "--report", "report.html"])
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(Path("report.html").resolve().as_uri())
    expect(page.locator("#state")).to_contain_text(re.compile("Finished in .* It was "))
    for text in (shown, "<img", "Out-degrees", *([id] if first in ("pagerank", "bfs") else [])):
        expect(page.locator("main")).to_contain_text(text)
    assert page.locator("script, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_long_run_says_how_far_it_is_in_plain_lines(start):
    Path("e.csv").write_text("1,2\n")
    running = start("pagerank e.csv --iterations 9999999999999")
    until(
        lambda: re.search(
            r"\n\[\d+ s\] computing: superstep [\d,]+ of about 10,000,000,000,000, about .* left\n", running.said()
        )
    )


def test_help_has_examples_and_shells_have_completions():
    assert b"Examples:\n  pregolya sssp " in run("sssp --help")
    assert all(b"max-degree" in run(f"completions {shell}") for shell in ("bash", "zsh", "fish"))
