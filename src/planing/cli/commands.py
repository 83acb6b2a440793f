"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import planing
from planing.cli import options as flags
from planing.cli.demo_commands import demo
from planing.cli.process_settings import skip_scikit_learn

app = typer.Typer(
    help="What is my classifier learning? Start with: planing demo circle",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(demo, name="demo")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"planing {planing.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command(no_args_is_help=True)
def plane(
    files: flags.Files,
    by: flags.By = None,
    each: flags.Each = None,
    define: flags.Define = None,
    label: flags.Label = None,
    weight: flags.Weight = None,
    group: flags.Group = None,
    where: flags.Where = None,
    inputs: flags.Inputs = None,
    exclude: flags.Exclude = None,
    categorical: flags.Categorical = None,
    process: flags.Process = None,
    friend: flags.Friend = None,
    score: flags.Score = None,
    model: flags.Model = None,
    model_inputs: flags.ModelInputs = None,
    outputs: flags.Outputs = None,
    classes: flags.Classes = None,
    encode: flags.Encode = None,
    batch_size: flags.BatchSize = None,
    missing: flags.Missing = None,
    trust: flags.Trust = False,
    reference: flags.Reference = None,
    method: flags.Method = None,
    bins: flags.Bins = None,
    probes: flags.Probes = None,
    folds: flags.Folds = None,
    repeats: flags.Repeats = None,
    tolerance: flags.Tolerance = None,
    paper: flags.Paper = False,
    seed: flags.Seed = 0,
    fit_events: flags.FitEvents = None,
    cache: flags.Cache = True,
    scheduler: flags.Scheduler = None,
    json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Reweight events until chosen variables carry no information, retrain, and measure what is left.

    planing plane photon.parquet zprime.parquet --define 'm = mass(em + ep)' --by m
    """
    if model is None:
        skip_scikit_learn()
    _run_verb(planing.plane, planing.PlaneResult, _keywords(locals()))


@app.command(no_args_is_help=True)
def discover(
    files: flags.Files,
    by: flags.Start = None,
    candidates: flags.Candidates = None,
    grammar: flags.Grammar = None,
    variables: flags.MostVariables = None,
    budget: flags.Budget = None,
    define: flags.Define = None,
    label: flags.Label = None,
    weight: flags.Weight = None,
    group: flags.Group = None,
    where: flags.Where = None,
    inputs: flags.Inputs = None,
    exclude: flags.Exclude = None,
    categorical: flags.Categorical = None,
    process: flags.Process = None,
    friend: flags.Friend = None,
    score: flags.Score = None,
    model: flags.Model = None,
    model_inputs: flags.ModelInputs = None,
    outputs: flags.Outputs = None,
    classes: flags.Classes = None,
    encode: flags.Encode = None,
    batch_size: flags.BatchSize = None,
    missing: flags.Missing = None,
    trust: flags.Trust = False,
    tolerance: flags.Tolerance = None,
    seed: flags.Seed = 0,
    fit_events: flags.FitEvents = None,
    cache: flags.Cache = True,
    scheduler: flags.Scheduler = None,
    json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Find, with no hints, the variables that explain the classes, or your model.

    planing discover photon.parquet zprime.parquet
    """
    if model is None:
        skip_scikit_learn()
    _run_verb(planing.discover, planing.DiscoverResult, _keywords(locals()))


@app.command(no_args_is_help=True)
def corrupt(
    model: flags.ModelFile,
    files: flags.Files,
    scramble: flags.Scramble = None,
    keep: flags.Keep = None,
    block: flags.Block = None,
    fixed: flags.Fixed = None,
    padding: flags.Padding = None,
    label: flags.Truth = None,
    weight: flags.Weight = None,
    group: flags.Group = None,
    where: flags.Where = None,
    define: flags.ModelDefine = None,
    inputs: flags.OwnInputs = None,
    exclude: flags.Exclude = None,
    process: flags.Process = None,
    friend: flags.Friend = None,
    outputs: flags.Outputs = None,
    classes: flags.Classes = None,
    encode: flags.Encode = None,
    batch_size: flags.BatchSize = None,
    missing: flags.Missing = None,
    trust: flags.Trust = False,
    mode: flags.Mode = None,
    fill: flags.Fill = None,
    metric: flags.Metric = None,
    repeats: flags.Draws = None,
    tolerance: flags.AllowedLoss = None,
    seed: flags.Seed = 0,
    scheduler: flags.Scheduler = None,
    json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Corrupt a trained model's inputs, and measure what it loses.

    planing corrupt model.onnx test.csv --label y

    With neither --scramble nor --keep, every input is ranked and the smallest sufficient set is found.
    """
    _run_verb(planing.corrupt, planing.CorruptResult, _keywords(locals()))


@app.command(no_args_is_help=True)
def weights(
    files: flags.Files,
    out: flags.Folder,
    by: flags.Variables = None,
    planer: flags.Planer = None,
    define: flags.Define = None,
    label: flags.Label = None,
    weight: flags.Weight = None,
    group: flags.Group = None,
    where: flags.Where = None,
    categorical: flags.Categorical = None,
    process: flags.Process = None,
    friend: flags.Friend = None,
    reference: flags.Reference = None,
    method: flags.Method = None,
    bins: flags.Bins = None,
    folds: flags.Folds = None,
    seed: flags.Seed = 0,
    fit_events: flags.FitEvents = None,
    cache: flags.Cache = True,
    scheduler: flags.Scheduler = None,
    json: flags.Json = False,
    file_format: flags.Format = None,
    only_weights: flags.OnlyWeights = False,
) -> None:
    """Write the files again with planing weights, for your own training.

    planing weights signal.parquet background.parquet --by mass --out weighted/
    """
    keywords = _keywords(locals())
    skip_scikit_learn()
    from planing.analyses.weights import write_weights
    from planing.cli.output import deliver

    del keywords["json"]
    deliver(write_weights(**keywords, progress=True), None, as_json=json)


@app.command(no_args_is_help=True)
def inspect(
    files: flags.InspectedFiles, friend: flags.Friend = None, json: flags.Json = False, out: flags.OutAsText = None
) -> None:
    """List a file's rows, columns, types, missing values and four-vectors.

    planing inspect events.root
    """
    from planing.cli.output import check_outputs, deliver
    from planing.results.inspection import Inspection

    check_outputs(Inspection, out, {"data": files, "friend": friend})
    deliver(planing.inspect(files, friend=friend), out, as_json=json)


@app.command(no_args_is_help=True)
def run(
    study: Annotated[Path, typer.Argument(help="A study as .toml, or a result as .json.", show_default=False)],
    trust: flags.Trust = False,
    cache: flags.Cache = True,
    scheduler: flags.Scheduler = None,
    json: flags.Json = False,
    out: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="In place of the study's own.")] = None,
) -> None:
    """Run any verb from a study file, or run a saved result again.

    planing run study.toml
    """
    from planing.analyses.run import execute
    from planing.cli.output import deliver, quiet_stdout

    with quiet_stdout():
        given = {"cache": cache, "scheduler": scheduler, "out": out or None}
        changes = {key: value for key, value in given.items() if value is not None}
        result, outputs = execute(study, trust=trust, progress=True, changes=changes)
    deliver(result, outputs, as_json=json)


@app.command(no_args_is_help=True)
def report(
    result: Annotated[Path, typer.Argument(help="A result saved as .json.", show_default=False)],
    json: flags.Json = False,
    out: flags.Out = None,
    figure: flags.Figure = None,
) -> None:
    """Show a saved result again, or save it in another format, with no data and no training.

    planing report result.json --out report.html --out table.tex
    """
    from planing.cli.output import deliver

    loaded = planing.load(result)
    for path in out or ():
        loaded.check_output(path, [result])
    deliver(loaded, out, as_json=json, figure=figure)


def _run_verb(verb: Callable[..., Any], kind: Any, keywords: dict[str, Any]) -> None:
    from planing.cli.output import check_outputs, deliver, quiet_stdout

    out, as_json = keywords.pop("out", None), keywords.pop("json")
    check_outputs(kind, out, keywords)
    with quiet_stdout():
        result = verb(**keywords, progress=True)
    deliver(result, out, as_json=as_json)


def _keywords(given: dict[str, Any]) -> dict[str, Any]:
    """A flag and its Python keyword have one name, so the library's defaults are the only ones."""
    keywords = {name: value for name, value in given.items() if value is not None}
    keywords["rng"], keywords["data"] = keywords.pop("seed"), keywords.pop("files")
    if "process" in keywords:
        from planing.data.sources import process_settings

        keywords["process"] = process_settings(keywords["process"])
    return keywords
