import hashlib
import logging
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pooch
import pytest

from brmslike import datasets
from brmslike.datasets import has_real_table, load_data
from brmslike.errors import BrmslikeError
from data import simulate

BUNDLED = {
    "birthwt": (189, 10),
    "cbpp": (56, 4),
    "epilepsy": (236, 9),
    "inhaler": (572, 5),
    "kidney": (76, 7),
    "mcycle": (133, 2),
    "sleepstudy": (180, 3),
    "tulips": (27, 4),
    "WaffleDivorce": (50, 13),
}
DOWNLOADED = {
    "cherry_blossoms": (1215, 5),
    "Dinosaurs": (32, 4),
    "foxes": (116, 5),
    "Laffer": (29, 2),
    "nettle": (74, 7),
    "rugged": (234, 51),
    "Wines2012": (180, 6),
}
FILE = b'"group";"weight"\n1;2.5\n2;NA\n'
TABLE = pd.DataFrame({"group": [1, 2], "weight": [2.5, np.nan]})


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A loopback server in the download address's place, with an empty cache and no user folder."""
    state = SimpleNamespace(body=FILE, status=200, requests=[], cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            self.send_response(state.status)
            self.end_headers()
            self.wfile.write(state.body)

        def log_message(self, *args):
            pass

    def stop():
        http.shutdown()
        http.server_close()

    http = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
    state.url, state.stop = f"http://127.0.0.1:{http.server_port}/", stop
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("BRMSLIKE_DATA", raising=False)
    monkeypatch.setattr(datasets, "_BASE_URL", state.url)
    monkeypatch.setattr(datasets, "_cache_folder", lambda: state.cache)
    monkeypatch.setitem(datasets._CHECKSUMS, "foxes", hashlib.sha256(FILE).hexdigest())
    yield state
    stop()


def download_error(server):
    with pytest.raises(BrmslikeError) as caught:
        load_data("foxes")
    message = str(caught.value)
    for part in (f"{server.url}foxes.csv", "BRMSLIKE_DATA", "simulated=True"):
        assert part in message
    assert not has_real_table("foxes")
    return message


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_tables_are_always_the_real_ones(name, server, monkeypatch, tmp_path):
    monkeypatch.setenv("BRMSLIKE_DATA", str(tmp_path))
    table = load_data(name)
    assert has_real_table(name)
    assert table.shape == BUNDLED[name]
    assert table.notna().all(axis=None)
    pd.testing.assert_frame_equal(load_data(name, simulated=True), table)
    assert not server.requests


def test_factors_keep_the_levels_they_have_in_r():
    assert list(load_data("kidney").disease.cat.categories) == ["other", "GN", "AN", "PKD"]
    assert list(load_data("cbpp").herd.cat.categories) == list(range(1, 16))


def test_each_call_returns_its_own_table():
    tulips = load_data("tulips")
    tulips.loc[0, "blooms"] = -1
    assert load_data("tulips").blooms[0] == 0


@pytest.mark.parametrize("function", [load_data, has_real_table])
@pytest.mark.parametrize(
    ("name", "hint"),
    [("fox", "Did you mean 'foxes'"), ("laffer", "Did you mean 'Laffer'"), ("?", "Choose from"), ([], "Choose from")],
)
def test_unknown_name(function, name, hint, server):
    with pytest.raises(BrmslikeError, match=hint):
        function(name)


def test_download_is_quiet_and_happens_once(server, monkeypatch):
    records = []
    handler = logging.Handler()
    handler.emit = records.append
    monkeypatch.setattr(pooch.get_logger(), "handlers", [handler])
    level = pooch.get_logger().level

    assert not has_real_table("foxes")
    pd.testing.assert_frame_equal(load_data("foxes"), TABLE)
    assert has_real_table("foxes")
    pd.testing.assert_frame_equal(load_data("foxes"), TABLE)
    assert server.requests == ["/foxes.csv"]
    assert not records
    assert pooch.get_logger().level == level


def test_damaged_cache_is_downloaded_again(server):
    load_data("foxes")
    (server.cache / "foxes.csv").write_text("group;weight\n1;99\n")
    assert not has_real_table("foxes")
    pd.testing.assert_frame_equal(load_data("foxes"), TABLE)


def test_wrong_checksum(server):
    server.body = b"group;weight\n1;99\n"
    assert "checksum" in download_error(server)
    assert not list(server.cache.iterdir())


def test_file_gone_from_the_server(server):
    server.status = 404
    assert "404" in download_error(server)


def test_server_down(server):
    server.stop()
    download_error(server)


def test_user_folder_replaces_the_download(server, monkeypatch, tmp_path):
    monkeypatch.setenv("BRMSLIKE_DATA", str(tmp_path))
    assert not has_real_table("foxes")
    with pytest.raises(BrmslikeError, match="BRMSLIKE_DATA names the folder .* no foxes.csv"):
        load_data("foxes")
    (tmp_path / "foxes.csv").write_bytes(FILE)
    assert has_real_table("foxes")
    pd.testing.assert_frame_equal(load_data("foxes"), TABLE)
    assert not server.requests


@pytest.mark.parametrize(("content", "cause"), [(b"", "cannot read"), (b"group,weight\n1,2\n", "semicolons")])
def test_wrong_file_in_the_user_folder(content, cause, server, monkeypatch, tmp_path):
    monkeypatch.setenv("BRMSLIKE_DATA", str(tmp_path))
    (tmp_path / "foxes.csv").write_bytes(content)
    with pytest.raises(BrmslikeError, match=cause):
        load_data("foxes")


def test_empty_variable_counts_as_unset(server, monkeypatch):
    monkeypatch.setenv("BRMSLIKE_DATA", "")
    pd.testing.assert_frame_equal(load_data("foxes"), TABLE)


@pytest.mark.slow
def test_bundled_tables_do_not_import_pooch():
    code = "import sys; from brmslike.datasets import load_data; load_data('tulips'); assert 'pooch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", DOWNLOADED)
def test_stand_ins_come_from_the_script(name, server):
    table = load_data(name, simulated=True)
    assert table.shape == DOWNLOADED[name]
    pd.testing.assert_frame_equal(table, simulate.MODELS[name](np.random.default_rng(simulate.SEED)))
    assert not server.requests


@pytest.mark.parametrize("name", DOWNLOADED)
def test_stand_ins_have_the_real_columns_types_and_gaps(name):
    if not has_real_table(name):
        pytest.skip(f"the real {name} is not at hand; set BRMSLIKE_DATA")
    real, simulated = load_data(name), load_data(name, simulated=True)
    assert real.shape == DOWNLOADED[name]
    pd.testing.assert_series_equal(simulated.dtypes, real.dtypes)
    pd.testing.assert_series_equal(simulated.isna().any(), real.isna().any())


def test_stand_ins_have_what_the_exercises_rely_on():
    rugged = load_data("rugged", simulated=True).dropna(subset="rgdppc_2000").set_index("country")
    assert rugged.cont_africa[["Lesotho", "Seychelles", "Switzerland", "Tajikistan"]].tolist() == [1, 1, 0, 0]
    wines = load_data("Wines2012", simulated=True)
    assert np.array_equal(pd.crosstab(wines.judge, wines.wine), np.ones((9, 20)))
    dinosaurs = load_data("Dinosaurs", simulated=True)
    assert dinosaurs.groupby("sp_id").size().tolist() == [4, 3, 9, 7, 3, 6]
    revenue = load_data("Laffer", simulated=True).tax_revenue
    assert revenue.max() > revenue.mean() + 3 * revenue.std()
