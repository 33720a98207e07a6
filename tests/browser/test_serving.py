"""Serving to others: isolation, a proxy with replicas, a login, and stopping."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect

import psdcore

from ..app.test_learn import OWN_LESSON
from .harness import free_port, running, serving, wait_until_drawn
from .page import choose, enter, figure, lead, open_tab, press, upload

SCRIPT = "<img src=x onerror=alert(1)>$$\\href{javascript:alert(1)}{x}$$"


def test_visitors_share_no_state_or_error(visit, server):
    one, other = visit(), visit()
    enter(one, "Total", 321)
    enter(one, "Light yield", -1)
    press(one, "Dark theme")
    expect(one.get_by_text("Must be above 0")).to_be_visible()
    enter(other, "Signal acceptance", 0.6)
    expect(lead(other)).to_contain_text("total of 200 this cut keeps 60.0%")
    expect(other.get_by_text("Must be above 0")).to_have_count(0)
    expect(lead(visit())).to_contain_text("total of 200 this cut keeps 50.0%")
    assert one.request.get(f"{server.url}?bokeh-session-id=shared").status == 404


@pytest.mark.slow
def test_no_link_or_file_reads_a_local_file_or_puts_script_in_the_page(visit, server):
    secret = psdcore.load("paper-gaussian").with_changes({"title": "Secret detector"})
    (server.folder / "secret.toml").write_text(psdcore.dumps(secret))
    for query in (
        "preset=secret.toml",
        f"preset={server.folder}/secret.toml",
        "signal.prior=secret.toml",
        f"{quote(SCRIPT)}=1&theme=x",
    ):
        page = visit(query)
        expect(page.get_by_role("alert").filter(has_text="This link could not be opened")).to_be_visible()
        expect(page.get_by_text("Secret detector")).to_have_count(0)
        page.close()

    texts = (
        "title",
        "signal.label",
        "background.label",
        "units.total",
        "units.energy",
        "units.exposure",
        "sources.0.source",
    )
    page = visit("tab=plan&study=compare")
    upload(
        page,
        "Open TOML",
        "x.toml",
        psdcore.dumps(psdcore.load("ej301").with_changes(dict.fromkeys(texts, SCRIPT))).encode(),
    )
    expect(page.get_by_text(f"Signal: {SCRIPT}")).to_be_visible()
    press(page, "Pin this scenario")
    expect(page.get_by_role("rowheader", name=f"A: {SCRIPT}")).to_be_visible()
    for tab, title in (("Bands", "The bands narrow"), ("Explore", "The cut divides")):
        open_tab(page, tab)
        expect(figure(page, title)).to_contain_text(SCRIPT)
    plot = figure(page, "The cut divides").locator(".surface")
    plot.hover(position={"x": 200, "y": 100})
    expect(page.locator(".reading").get_by_text(SCRIPT)).to_be_visible()
    open_tab(page, "Data")
    upload(page, "Drop or choose a run", f"{SCRIPT}.csv", f"{SCRIPT};b\n1;2\n3;4\n".encode())
    expect(page.get_by_role("columnheader", name=f"0: {SCRIPT}")).to_be_visible()
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.slow
def test_behind_nginx_with_two_replicas_a_prefix_and_a_login(visit, tmp_path):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if nginx is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx is not installed")
    front, ports = free_port(), [free_port(), free_port()]
    site = (Path(__file__).parents[2] / "docs" / "nginx.conf").read_text()
    site = re.sub(
        r"5006|5007|8080",
        lambda found: {"5006": str(ports[0]), "5007": str(ports[1]), "8080": f"127.0.0.1:{front}"}[found[0]],
        site,
    )
    folders = "".join(
        f"{name}_temp_path {tmp_path / name};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {folders} {site} }}"
    )
    (tmp_path / "ours.md").write_text(OWN_LESSON)
    (tmp_path / "tank.toml").write_text(psdcore.dumps(psdcore.load("paper-poisson")))
    settings = {
        "PREFIX": "/psd",
        "ORIGINS": f"127.0.0.1:{front}",
        "PASSWORD": "argon 39",
        "LESSONS": tmp_path,
        "SCENARIO": tmp_path / "tank.toml",
    }
    environment = os.environ | {f"PSDCORE_{name}": str(value) for name, value in settings.items()}
    url = f"http://127.0.0.1:{front}/psd/"

    with ExitStack() as stack:
        replicas = [stack.enter_context(serving(port=port, prefix="/psd", env=environment)) for port in ports]
        stack.enter_context(
            running([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"], url + "liveness", subprocess.DEVNULL)
        )
        page = visit("preset=tank&total=300", url=url, ready=False, lossy=True)
        for password in ("guess", "argon 39"):
            expect(page.get_by_role("alert")).to_have_text("" if password == "guess" else "That is not the password.")
            page.get_by_label("Password").fill(password)
            press(page, "Log in")
        wait_until_drawn(page)
        expect(lead(page)).to_contain_text("2.39×10⁻¹⁹")
        choose(page, "Background: Prior", "Table")
        enter(page, "Background: Prior: table", "10 1\n300 5\n320 0")
        expect(page).to_have_url(re.compile("energy=10,300,320"))
        edited = lead(page).inner_text()

        for replica in replicas:
            replica.send_signal(signal.SIGTERM)
            assert replica.wait(20) == 0
        expect(page.get_by_text("The connection to the server was lost")).to_be_visible()
        stack.enter_context(serving(port=ports[1], prefix="/psd", env=environment))
        press(page, "Reconnect")
        expect(page.get_by_text("The connection to the server was lost")).to_have_count(0)
        expect(lead(page)).to_have_text(edited)
        page.goto(f"{url}?lesson=ours")
        expect(page.get_by_text("Lesson 9 of 9")).to_be_visible()


def test_a_busy_port_gets_a_plain_message(server):
    port = server.url.rstrip("/").rpartition(":")[2]
    result = subprocess.run(
        [sys.executable, "-m", "psdcore_app", "serve", "--no-browser", "--port", port], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (2, f"psdcore: Port {port} is in use. Choose another with --port.\n")


@pytest.mark.slow
def test_the_processes_share_one_count_of_wrong_passwords():
    def status(path, password=None):
        form = password and f"password={password}".encode()
        try:
            return build_opener(ProxyHandler({})).open(origin + path, form, timeout=30).status
        except HTTPError as error:
            with error:
                return error.code

    with serving("--processes", 3, "--password", "right", "--prefix", "psd", prefix="/psd") as server:
        origin = server.url.removesuffix("/psd/")
        paths = "/liveness", "/psd/liveness", "/psd/manual/index.md", "/other", "/psd/autoload.js", "/psd/metadata"
        assert [status(path) for path in paths] == [200] * 3 + [404] * 3
        assert [status("/psd/login", "wrong") for _ in range(63)] == [401] * 60 + [429] * 3
    assert server.returncode == 0
