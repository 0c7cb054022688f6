import json
import os
import re
import signal
import subprocess
import tomllib

import nbformat
import papermill
import pytest
import yaml
from conftest import ROOT, start, stored, wait_until

from sldal import cli
from sldal.study.settings import DEFAULTS

NOTEBOOKS = cli.notebooks()
TINY = (
    "-p topics crude,cocoa -p pool_size 1000 -p batch_size 50 -p sizes 100,200 -p n_jobs 1".split()
)


def test_reproduce_runs_notebooks_01_to_07(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["reproduce", "--out", "my {run}", *TINY, "-p", "plot_topic", "cocoa"]
    assert cli.main(command) == 0
    record = json.loads((tmp_path / "my {run}" / "run.json").read_text())
    assert record["parameters"]["topics"] == ["crude", "cocoa"]
    expected = {"tables/table1.csv", "tables/table2.tex", "figures/posteriors_cocoa_ALvUS_200.pdf"}
    assert expected | {f"notebooks/{path.name}" for path in NOTEBOOKS[:7]} <= set(record["files"])

    ran = []
    monkeypatch.setattr(cli, "execute", lambda source, given: ran.append(source))
    assert cli.main(command) == 0 and not ran
    (tmp_path / "my {run}" / "tables" / "table1.csv").unlink()
    assert cli.main(command) == 0 and len(ran) == 7
    assert cli.main([*command, "-p", "targets", "0.9"]) == 0 and len(ran) == 14


def test_notebook_08_alone_and_then_on_a_file(tmp_path, capsys):
    simulated = papermill.execute_notebook(NOTEBOOKS[7], tmp_path / "out.ipynb", cwd=tmp_path)
    assert "SIMULATED" in str([cell.get("outputs") for cell in simulated.cells])
    export, out = tmp_path / "results" / "simulated_review.csv", tmp_path / "mine"
    assert cli.main(["review", str(export), "--out", str(out), "-p", "target_recall", "0.8"]) == 0
    assert json.loads((out / "summary.json").read_text())["target_recall"] == 0.8
    assert "Advice: " in capsys.readouterr().out
    assert cli.main(["review", str(tmp_path / "absent.csv"), "--out", str(out)]) == 2
    assert capsys.readouterr().err.startswith("sldal: absent.csv: No such file")


@pytest.mark.parametrize("number", [2, 7])
def test_plain_papermill_refuses_a_misspelt_parameter(tmp_path, number):
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean 'seed'"):
        papermill.execute_notebook(
            NOTEBOOKS[number], tmp_path / "out.ipynb", {"sed": 1}, cwd=tmp_path
        )


@pytest.mark.parametrize(
    "bad",
    ["topcs acq", "topics crud", "plot_topic crud", "plot_size 7", "targets 95", "n_topics 0"],
)
def test_the_command_refuses_bad_input_before_any_work(tmp_path, capsys, bad):
    assert cli.main(["reproduce", "--out", str(tmp_path), "-p", *bad.split()]) == 2
    assert capsys.readouterr().err.count("\n") == 1 and not list(tmp_path.iterdir())


def test_ctrl_c_on_the_command(tmp_path):
    code = (
        "import signal, sys; from sldal.cli import main; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"sys.exit(main(['reproduce', '--out', {str(tmp_path)!r}]))"
    )
    process = start(code, stderr=subprocess.PIPE)
    wait_until(lambda: stored(tmp_path))
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 130 and "resume" in errors and "Traceback" not in errors


def test_copying_the_notebooks_overwrites_no_work(tmp_path):
    assert cli.main(["notebooks", str(tmp_path)]) == 0
    assert len(list(tmp_path.glob("*.ipynb"))) == 8
    (tmp_path / NOTEBOOKS[0].name).write_text("mine")
    assert cli.main(["notebooks", str(tmp_path)]) == 2
    assert (tmp_path / NOTEBOOKS[0].name).read_text() == "mine"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_committed_notebooks(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in cells), "run `make notebooks`"
    defaults = {}
    exec(cells[0].source, {}, defaults)
    assert papermill.inspect_notebook(str(path)).keys() == defaults.keys()
    assert path == NOTEBOOKS[7] or DEFAULTS.items() <= defaults.items()


def test_conda_and_pip_ask_for_the_same_packages():
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    listed = {re.sub("-base", "", name) for name in conda + pip["pip"]}
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert listed - {"python>=3.11", "pip", "--editable ."} == set(wanted)
