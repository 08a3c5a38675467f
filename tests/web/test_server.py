"""Whom the server answers, which files it will touch, and what it leaves behind."""

import http.client
import json
import re
import signal
import socket
import stat
import time
from urllib.parse import quote, urlsplit

import psutil
import pytest

from fairweigh.cli.main import main
from fairweigh.data.simulate.county import simulate_county


def ask(app, path="", body=None, *, method=None, **headers):
    """The status and content of one request. A path without a leading slash follows the token."""
    address = urlsplit(app.address)
    if isinstance(body, dict):
        body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
    connection = http.client.HTTPConnection(address.netloc)
    target = path if path.startswith("/") else address.path + path
    connection.request(method or ("GET" if body is None else "POST"), target, body, headers)
    reply = connection.getresponse()
    content = reply.read()
    connection.close()
    return reply.status, json.loads(content) if reply.getheader("Content-Type") == "application/json" else content


@pytest.fixture
def add(app):
    ids = []

    def add_(name, content):
        ids.append(ask(app, f"files?name={quote(name)}", content)[1]["id"])
        return ids[-1]

    yield add_
    for id in ids:
        ask(app, f"files/{id}", method="DELETE")


def test_it_listens_on_the_loopback_address_alone(app):
    sockets = psutil.Process(app.process.pid).net_connections()
    assert [one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


@pytest.mark.parametrize("path", ["/", "/files", "/wrong/files", "/%C3%B1/", "//files", "/static/main.js"])
def test_nothing_is_served_without_the_token(app, path):
    status, content = ask(app, path)
    assert status == 403
    assert urlsplit(app.address).path.strip("/") not in str(content)


def test_host_and_origin_must_be_its_own(app):
    own = urlsplit(app.address).netloc
    assert ask(app, "files", Origin=f"http://{own}")[0] == 200
    assert ask(app, "files", Host="fairweigh.invalid")[0] == 400
    for origin in ("http://fairweigh.invalid", "http://127.0.0.1", "null"):
        assert ask(app, "files?name=a.csv", b"a\n1\n", Origin=origin)[0] == 403


@pytest.mark.parametrize("path", ["static/../routes.py", "static/..%2Froutes.py", "files/..", "runs/none/report"])
def test_no_address_names_a_path(app, path):
    assert ask(app, path)[0] in (404, 422)


@pytest.mark.parametrize("name", ["../out.csv", "a\\b.csv", "", "a\0.csv", "a" * 300 + ".csv"])
def test_an_uploads_name_is_only_a_name(app, name):
    assert ask(app, f"files?name={quote(name)}", b"a\n1\n")[0] == 422
    assert not list(app.temporary.rglob("out.csv"))


def test_a_form_cannot_name_a_file_that_was_not_uploaded(app, add, pretrial):
    data, outside = add("a.csv", pretrial.read_bytes()), str(pretrial)
    pilot = {"outcome": ["fta"], "predictors": ["score"], "population": [outside]}
    for path, body, field in [
        ("forms/validate/runs", {"data": outside}, "data"),
        ("forms/score/runs", {"data": data, "entries": {"instrument": [outside]}}, "instrument"),
        ("forms/program/runs", {"data": data, "entries": pilot}, "population"),
        ("person/form", {"source": outside}, "source"),
    ]:
        status, content = ask(app, path, body)
        assert (status, content["problems"][0]["field"]) == (422, field)
        assert "not on this page" in content["problems"][0]["message"]


def test_a_description_of_records_reaches_only_uploads(app, add, tmp_path):
    description = simulate_county(60).write(tmp_path).read_text()
    table = re.search(r'file = "(.+?)"', description)[1]
    for named, told in [
        (tmp_path / table, "file name alone"),
        (f"../{table}", "file name alone"),
        (table, "also needs"),
    ]:
        data = add("records.toml", description.replace(table, str(named)).encode())
        status, content = ask(app, "forms/prepare/runs", {"data": data})
        assert status == 422
        assert told in content["problems"][0]["message"]


def test_an_upload_past_the_limit_is_refused_unread(app):
    assert ask(app, "files?name=a.csv", b"", **{"Content-Length": "1000000001"})[0] == 413


def test_a_malformed_request_is_refused(app):
    assert ask(app, "forms/validate/runs", {"entries": {"score": 3}})[0] == 400
    assert ask(app, "forms/nothing/runs", {})[0] == 404


def test_a_removed_file_is_deleted(app, add):
    id = add("gone.csv", b"a\n1\n")
    assert list(app.temporary.rglob("gone.csv"))
    ask(app, f"files/{id}", method="DELETE")
    assert not list(app.temporary.rglob("gone.csv"))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL], ids=lambda ending: ending.name)
def test_uploads_are_private_and_gone_however_it_ends(launch, app, ending):
    own = launch("--no-browser")
    assert urlsplit(own.address).path != urlsplit(app.address).path
    assert ask(own, "files?name=a.csv", b"a\n1\n")[0] == 200
    (private,) = own.temporary.iterdir()
    assert stat.S_IMODE(private.stat().st_mode) == 0o700
    assert list(private.rglob("a.csv"))
    family = own.family()

    own.process.send_signal(ending)
    assert own.process.wait(30) == (-ending if ending == signal.SIGKILL else 0)
    deadline = time.monotonic() + 30
    while any(map(running, family)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(running, family))
    assert list(own.temporary.iterdir()) == []


def running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_browser_is_handed_a_private_file_that_leads_to_the_page(app, open_tab):
    (opener,) = app.temporary.glob("*/open.html")
    open_tab(opener.as_uri()).page.get_by_role("button", name="Use the demo’s simulated data").wait_for()


def test_a_port_in_use_is_explained(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="2"):
        main(["app", "--no-browser", "--port", str(taken.getsockname()[1])])
    assert "Leave out --port" in capsys.readouterr().err
