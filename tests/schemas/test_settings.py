import pytest
from samples import configure, records, write_corpus

from topolocate.tasks.families.experiments import build_experiment
from topolocate.tasks.workspace import read_config


@pytest.mark.parametrize(
    "toml, message",
    [
        ("[run]\nfold = 10", "[run]: unknown setting 'fold'. Did you mean 'folds'?"),
        ("[Run]\nfolds = 10", "Did you mean 'run'?"),
        ("folds = 10", "belongs under a [run] line"),
        ("[run]\nfolds = 0", "folds = 0: should be greater than or equal to 1"),
        ("[run]\nexperiments = [fast]", "line 2"),
        ("[run]\nexperiments = ['fats']", "toml, [run]: unknown experiment 'fats'. Did you"),
        ("[experiments.a]\nbase = 'fats'", "toml, [experiments.a]: unknown experiment 'fats'"),
        ("[experiments.a]\nbase = 'fast'\nlearnin_rate = 1", "Did you mean 'learning_rate'?"),
        ("[experiments.a]\nbase = 'fast'\nnside = 100", "toml, [experiments.a]: nside = 100: must"),
        ("[experiments.a]\nbase = 'lookup'\nepochs = 1", "lookup does not read 'epochs'"),
        ("[experiments.a]\nepochs = 1", "must lead to a preset"),
        ("[experiments.a]\nbase = 'b'\n[experiments.b]\nbase = 'a'", "must lead to a preset"),
        ("[experiments.'../up']\nbase = 'fast'", "name it with letters"),
        ("[rasters.x]\nclases = [1]", "[rasters.x]: unknown setting 'clases'"),
        ("[corpora.roads.raster.x]\nfile = 'a'", "Did you mean 'rasters'?"),
    ],
)
def test_a_bad_config_is_one_message(workspace, command, toml, message):
    (workspace / "topolocate.toml").write_text(toml)
    result = command("run", "-w", workspace)
    assert result.exit_code == 2
    assert len(result.stderr.splitlines()) == 1 and message in result.stderr


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--set", "epoch=1"], "Did you mean 'epochs'?"),
        (["--set", "epochs"], "key=value"),
        (["--experiment", "fast", "--set", "epochs=many"], "epochs = 'many'"),
        (["--experiment", "../fast"], "unknown experiment"),
        (["--experiment", "fast+moon"], "unknown experiment suffix"),
        (["--experiment", "hybrid+geo"], "--set network=fast+geo"),
        (["--experiment", "hybrid", "--set", "network=hybrid"], "is not a network"),
        (["--corpus", "road"], "Did you mean 'roads'?"),
        (["--force", "everything"], "'embed'"),
    ],
)
def test_a_bad_flag_is_bad_usage(workspace, command, flags, message):
    result = command("run", "-w", workspace, *flags)
    assert result.exit_code == 2 and message in result.stderr
    assert not (workspace / "cache").exists()


@pytest.mark.parametrize("suffix, folder", [("geo", "rasters/"), ("wiki", "wikipedia/")])
def test_a_suffix_without_its_data_says_where_to_put_it(workspace, command, suffix, folder):
    result = command("run", "-w", workspace, "--experiment", f"fast+{suffix}", "--dry-run")
    assert result.exit_code == 1 and folder in result.stderr


def test_a_config_as_windows_saves_it(tmp_path):
    path = tmp_path / "topolocate.toml"
    path.write_bytes(b'\xef\xbb\xbf[run]\r\nexperiments = "fast, lookup"\r\nfolds = "10"\r\n')
    run = read_config(path).run
    assert (run.experiments, run.folds) == (("fast", "lookup"), 10)


@pytest.mark.parametrize("name", ["topolocate.toml.txt", "Topolocate.TOML"])
def test_a_misnamed_config_is_not_passed_over(tmp_path, command, name):
    (tmp_path / name).write_text("[run]\nfold = 10")
    result = command("status", "-w", tmp_path)
    # A file system that ignores case reads the second.
    assert result.exit_code == 2 and name.lower() in result.stderr.lower()


def test_settings_for_a_corpus_that_is_not_there_are_pointed_out(workspace, command):
    configure(workspace, tables="[corpora.road.rasters.x]\nfile = 'a.tif'")
    assert "[corpora.road], but there is no such" in command("status", "-w", workspace).stderr


def test_flags_win_over_a_table_and_the_table_over_its_preset():
    tables = {"mine": {"base": "paper-bert+wiki", "nside": 128, "units": 64}}
    experiment = build_experiment("mine+geo", tables, {"units": 32})
    training = experiment.network.training
    assert (training.nside, training.units, training.learning_rate) == (128, 32, 1e-4)
    assert experiment.base == "paper-bert+wiki+geo"


def test_two_files_with_one_name_fail_that_corpus(workspace, command):
    (workspace / "corpora/roads.csv").write_text("id,text,start,end,lat,lon\n")
    write_corpus(workspace, "other", records())
    result = command("run", "-w", workspace, "--no-prefect")
    assert result.exit_code == 1 and "both would be called 'roads'" in result.stderr
    assert "other" in result.stdout


def test_stray_files_are_not_corpora(workspace, command):
    for name in (".DS_Store", "README.md", "big.xml.part"):
        (workspace / "corpora" / name).write_text("x")
    assert command("run", "-w", workspace, "--no-prefect").exit_code == 0
    assert sorted(p.name for p in workspace.glob("results/[!.]*")) == ["index.html", "roads"]


def test_a_corpus_can_have_its_own_raster(workspace):
    from topolocate.flows.plan import make_plan
    from topolocate.schemas.request import Request
    from topolocate.tasks.workspace import Workspace

    write_corpus(workspace, "old", records())
    (workspace / "rasters").mkdir()
    for name in ("cover", "cover_1850", "height"):
        (workspace / f"rasters/{name}.tif").touch()
    tables = (
        '[rasters.development]\nfile = "cover.tif"\nclasses = [13]\n'
        '[corpora.old.rasters.development]\nfile = "cover_1850.tif"\nclasses = [1]'
    )
    configure(workspace, tables=tables)
    plan = make_plan(Workspace.open(workspace), Request())
    assert {c.name: {n: r.file.stem for n, r in c.rasters.items()} for c in plan.corpora} == {
        "old": {"development": "cover_1850", "height": "height"},
        "roads": {"development": "cover", "height": "height"},
    }
