"""Who may use a playground, and what it may touch."""

import json
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from browsing import served
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from parqour import InputError
from parqour.playground.document import ConflictError, Document
from parqour.playground.loading import world_of
from parqour.playground.workspace import Workspace


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "numpy.py").write_text("raise SystemExit('The folder was on the path.')")
    with served(folder, "cliff") as server:
        yield urlsplit(server.address)


def status(address, target, **headers):
    connection = HTTPConnection(address.netloc)
    connection.request("GET", target, headers=headers)
    with connection.getresponse() as response:
        return response.status


def test_a_page_needs_the_token_and_our_own_host_and_origin(address):
    assert address.hostname == "127.0.0.1"
    assert status(address, f"/?{address.query}") == 200
    assert status(address, f"/?{address.query}", Host=f"localhost:{address.port}") == 200
    assert status(address, "/") == status(address, "/app.js") == status(address, "/report") == 403
    assert status(address, "/?token=%C3%A9") == 403
    assert status(address, f"/?{address.query}", Host=f"example.test:{address.port}") == 403
    assert status(address, f"/?{address.query}", Origin="http://127.0.0.1:1") == 403


@pytest.mark.parametrize(
    ("has_token", "origin"), [(False, None), (True, "http://example.test"), (True, "null")]
)
def test_a_socket_needs_them_too(address, has_token, origin):
    with pytest.raises(InvalidStatus, match="403"):
        connect(
            f"ws://{address.netloc}/socket?{address.query * has_token}", origin=origin, proxy=None
        )


def test_bad_commands_get_a_notice_and_do_no_harm(address):
    def heard(topic):
        while (
            (news := json.loads(socket.recv(120)))["topic"] != topic
            or news.get("empty")
            or news.get("working")
        ):
            pass
        return news

    with connect(f"ws://{address.netloc}/socket?{address.query}", proxy=None) as socket:
        assert heard("verdict")["optimum"] == "-13"
        for junk in ("[1", "[]", '{"do": "close"}', '{"do": "_begin"}', '{"do": {}}', b"bytes"):
            socket.send(junk)
        socket.send(json.dumps({"do": "resize", "section": None, "rows": 10**9, "columns": 2}))
        assert "rows" in heard("notice")["text"]
        socket.send(json.dumps({"do": "set", "path": ["floor_reward"], "value": "-2"}))
        assert heard("verdict")["optimum"] == "-26"


@pytest.mark.parametrize(
    "keys",
    ['id = "os:Thing-v0"', 'id = "CartPole-v1"', 'id = "Taxi"\noptions.render_mode = "human"'],
)
def test_a_text_cannot_name_code_to_run(keys):
    with pytest.raises(InputError, match="the playground"):
        world_of(f'kind = "gym"\n{keys}', "named")


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "home").mkdir()
    for name in ("given.toml", "private.toml", "home/other.toml"):
        (tmp_path / name).write_text('map = "SG"\n')
    (tmp_path / "home/link.toml").symlink_to(tmp_path / "private.toml")
    (tmp_path / "home/runs").symlink_to(tmp_path)
    return Workspace(tmp_path / "home")


@pytest.mark.parametrize("name", ["../private.toml", "link.toml", "runs/new.toml", "a\0.toml"])
def test_nothing_outside_the_folder_is_read_or_written(workspace, name):
    document = Document(workspace, workspace.open_given("given.toml"))
    for act in (
        lambda: workspace.open("file", name),
        lambda: document.save(name),
        workspace.check_runs_folder,
    ):
        with pytest.raises(InputError, match="keeps to its folder"):
            act()
    assert "link.toml" not in workspace.listing()["worlds"]


def test_the_given_file_is_saved_where_it_is_and_another_only_by_consent(workspace):
    document = Document(workspace, workspace.open_given("given.toml"))
    document.change('map = "S.G"\n')
    document.save(document.file_name)
    assert Path("given.toml").read_text() == 'map = "S.G"\n'
    with pytest.raises(ConflictError, match="another file") as conflict:
        document.save("other.toml")
    Path("home/other.toml").write_text("# Changed again, after the question was asked.")
    with pytest.raises(ConflictError) as again:
        document.save("other.toml", conflict.value.digest)
    document.save("other.toml", again.value.digest)
    assert Path("home/other.toml").read_text() == 'map = "S.G"\n'
    with pytest.raises(InputError, match=r"ends in \.toml"):
        document.save("script.py")
