"""The flags, each declared once."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


_PLANE, _EVENTS, _METHOD, _OUTPUT = "What to plane", "The events", "The method", "Output"
_MODEL, _CORRUPT = "Your model", "What to corrupt"
_Text = str | None
_Texts = list[str] | None
_Count = int | None

_FORMATS = "ROOT (file.root:tree), Les Houches, HDF5, Parquet, Arrow, NumPy or text files"
Files = Annotated[
    list[str],
    typer.Argument(
        help=f"{_FORMATS}. One class each, or NAME=GLOB; with --label, parts of one table.", show_default=False
    ),
]
InspectedFiles = Annotated[list[str], typer.Argument(help=f"{_FORMATS}.", show_default=False)]
By = Annotated[_Texts, _option(_PLANE, "VARS", "One planing step, added to those before it. A comma means jointly.")]
Each = Annotated[_Texts, _option(_PLANE, "VARS", "Plane each of these after the last step, and rank them.")]
Define = Annotated[_Texts, _option(_PLANE, "'NAME = EXPR'", "A variable, such as 'm = mass(em + ep)'.")]

_SEARCH = "The search"
Start = Annotated[_Texts, _option(_SEARCH, "VARS", "A planing step to start from.")]
Candidates = Annotated[
    _Texts, _option(_SEARCH, "VARS", "More names, globs or expressions to try, as are all --define.")
]
Grammar = Annotated[_Text, _option(_SEARCH, "NAME", "What else to try: all (default), invariants or none.")]
MostVariables = Annotated[_Count, _option(_SEARCH, "N", "The most variables to find. Default: 6.")]
Budget = Annotated[float | None, _option(_SEARCH, "SECONDS", "Begin no further step after this long.")]

Label = Annotated[_Text, _option(_EVENTS, "EXPR", "Each row's class, if the files are not one class each.")]
Weight = Annotated[_Text, _option(_EVENTS, "EXPR", "Event weights, which may be negative.")]
Group = Annotated[_Text, _option(_EVENTS, "EXPR", "Rows with one value, such as an event's jets, are one unit.")]
Where = Annotated[_Texts, _option(_EVENTS, "EXPR", "Keep only these rows.")]
Inputs = Annotated[_Texts, _option(_EVENTS, "COLS", "Names, globs or expressions. Default: all with no other role.")]
Exclude = Annotated[_Texts, _option(_EVENTS, "COLS", "Names or globs to leave out of the inputs.")]
Categorical = Annotated[_Texts, _option(_EVENTS, "COLS", "Numeric columns whose values are categories.")]
Process = Annotated[
    _Texts,
    _option(_EVENTS, "'NAME; KEY=VALUE'", "One process's weight, where, scale, cross_section or friend, split by ';'."),
]
Friend = Annotated[_Texts, _option(_EVENTS, "[NAME=]FILE", "More columns for the same rows; one for each file.")]

_MODEL_FILES = ".onnx, a booster's own file or, with --trust, .pkl, .joblib, .pt, .keras or module:function."
Score = Annotated[_Text, _option(_MODEL, "COLUMN", "Your classifier's output, reported as the probe 'model'.")]
Model = Annotated[_Text, _option(_MODEL, "FILE", f"Your classifier, reported as the probe 'model': {_MODEL_FILES}")]
ModelFile = Annotated[str, typer.Argument(help=f"The trained model: {_MODEL_FILES}", show_default=False)]
_ITS_COLUMNS = "Its columns, in its order, if it does not name them itself."
ModelInputs = Annotated[_Texts, _option(_MODEL, "COLS", _ITS_COLUMNS)]
OwnInputs = Annotated[_Texts, _option(_MODEL, "COLS", _ITS_COLUMNS)]
ModelDefine = Annotated[_Texts, _option(_EVENTS, "'NAME = EXPR'", "A variable, such as an input that the file lacks.")]
Truth = Annotated[_Text, _option(_EVENTS, "EXPR", "The truth. With none, the model is scored against itself.")]
Outputs = Annotated[_Text, _option(_MODEL, "KIND", "It gives probabilities, logits, scores, labels or values.")]
Classes = Annotated[_Texts, _option(_MODEL, "NAMES", "The classes, in the order of its outputs.")]
Encode = Annotated[_Text, _option(_MODEL, "MODULE:NAME", "A function from a batch of rows to its input.")]
BatchSize = Annotated[_Count, _option(_MODEL, "N", "The most rows to give it at once.")]
Missing = Annotated[float | None, _option(_MODEL, "VALUE", "What XGBoost took for missing in training; nan for none.")]
Trust = Annotated[bool, _option(_MODEL, None, "Allow files and functions that can run code.", "--trust")]

Scramble = Annotated[_Texts, _option(_CORRUPT, "COLS", "One experiment: corrupt these names, globs, blocks or slices.")]
Keep = Annotated[_Texts, _option(_CORRUPT, "COLS", "One experiment: corrupt all but these.")]
Block = Annotated[_Texts, _option(_CORRUPT, "NAME=COLS", "A name for several inputs, which are ranked as one.")]
Fixed = Annotated[_Texts, _option(_CORRUPT, "COLS", "Never corrupt these.")]
Padding = Annotated[_Texts, _option(_CORRUPT, "VALUES", "Never corrupt the padding that these values mark.")]
Mode = Annotated[_Text, _option(_METHOD, "NAME", "shuffle (default), uniform, constant or conditional.")]
Fill = Annotated[_Texts, _option(_METHOD, "[COLS=]VALUE", "The value for --mode constant. Default: the median.")]
Metric = Annotated[
    _Text,
    _option(
        _METHOD,
        "NAME",
        "auc, accuracy, balanced_accuracy, log_loss, r2, mse, rmse, mae, agreement, concordance or module:function.",
    ),
]
Draws = Annotated[_Count, _option(_METHOD, "N", "Draws for each experiment. Default: 5.")]
AllowedLoss = Annotated[
    float | None, _option(_METHOD, "X", "What the minimal set may lose. Default: 2% of the lead over trivial.")
]

Reference = Annotated[_Text, _option(_METHOD, "NAME", "What to weight to: overlap (default), flat or class:NAME.")]
Method = Annotated[_Text, _option(_METHOD, "NAME", "How: learned (default), histogram or kernel.")]
Bins = Annotated[_Count, _option(_METHOD, "N", "Equal-width histogram bins for each variable.")]
Probes = Annotated[_Texts, _option(_METHOD, "NAMES", "Any of linear, deep and trees. Default: all three.")]
Folds = Annotated[_Count, _option(_METHOD, "N", "Cross-validation folds. Default: 5.")]
Repeats = Annotated[_Count, _option(_METHOD, "N", "Networks averaged in each fold. Default: 1.")]
Tolerance = Annotated[float | None, _option(_METHOD, "X", "'explained' means an AUC below 0.5 + X. Default: 0.015.")]
Paper = Annotated[bool, _option(_METHOD, None, "The recipe of Chang, Cohen and Ostdiek.", "--paper")]
Seed = Annotated[int, _option(_METHOD, "N", "One seed gives one result. Default: 0.")]

_WORK = "The work"
FitEvents = Annotated[_Count, _option(_WORK, "N", "Fit on this many, and stream the rest. Default: up to 2,000,000.")]
Cache = Annotated[
    bool, _option(_WORK, None, "Keep finished jobs, and use them again. On by default.", "--cache/--no-cache")
]
Scheduler = Annotated[_Text, _option(_WORK, "ADDRESS", "Run the jobs on this Dask cluster.")]

Json = Annotated[bool, _option(_OUTPUT, None, "Put the result alone on stdout, as JSON.", "--json")]
_OUTPUTS = "a page (.html), .json, .txt, .md, a table (.tex, .csv)"
Out = Annotated[list[Path] | None, _option(_OUTPUT, "FILE", f"Also save {_OUTPUTS} or pictures (.pdf, .svg, .png).")]
OutAsText = Annotated[list[Path] | None, _option(_OUTPUT, "FILE", f"Also save {_OUTPUTS}.")]
DemoOut = Annotated[list[Path] | None, _option(_OUTPUT, "FILE", "Save it here, and not as planing-demo-NAME.html.")]
Figure = Annotated[_Text, _option(_OUTPUT, "NAME", "Only these pictures, such as steps, distributions or roc.")]

Variables = Annotated[_Texts, _option(_PLANE, "VARS", "The variables to plane, all jointly.")]
Planer = Annotated[Path | None, _option(_PLANE, "FILE", "Apply this saved planer to new events instead.")]
Folder = Annotated[
    list[Path], _option(_OUTPUT, "FOLDER", "For the weighted files and the planer. Repeat it for report.html.")
]
Format = Annotated[
    _Text, _option(_OUTPUT, "NAME", "parquet, csv or root. Default: as the input, or parquet.", "--format")
]
OnlyWeights = Annotated[bool, _option(_OUTPUT, None, "Write the two new columns alone, as a friend.", "--only-weights")]
