"""What a column's name suggests that it is, if not a measurement. `review` checks that against its values."""

import re
from enum import Enum, auto

from planing.data.aliases import store_of


class Kind(Enum):
    EVENT = auto()
    RUN = auto()
    """What an event's number counts within."""
    SAMPLE = auto()
    INDEX = auto()
    WEIGHT = auto()
    TRUTH = auto()
    LIKE_TRUTH = auto()
    """It only begins as the generator's columns do."""
    LIKE_INDEX = auto()


EVENT_GROUP = "LHE_eventgroup"
"""The column that the events of one <eventgroup> share, in a Les Houches file and in what is written from it."""

_NUMBER = "_?(id|idx|index|number|num|no|nr)"
_STANDARD_WEIGHTS = (
    "gen_?weight",
    "(gen|mc)_?(event_?)?weights?",
    "weight_mc",
    "generator_weight",
    "lhe_?weight(_originalxwgtup)?",
)
_STANDARD_LISTS = ("mc_?event_?weights", r"event\.weight")
"""ATLAS and Delphes keep the nominal weight first in a list."""
_PATTERNS = {
    Kind.EVENT: f"(event|evt|entry)({_NUMBER})?|{EVENT_GROUP}",
    Kind.RUN: f"run({_NUMBER})?|lumi|lumi_?(block|section)|luminosity_?block|bunch_?crossing(_?id)?",
    Kind.SAMPLE: f"(channel|mc_?channel|dataset){_NUMBER}|dsid",
    Kind.INDEX: rf"row{_NUMBER}|id|index|index_ref|__index_level_\d+__|unnamed: \d+",
    Kind.WEIGHT: r"(gen|mc)_?(event_?)?weights?|generator_weight|planing_(factor|weight)|ps_?weight|n?lhe.*weight.*"
    r"|nEventInfoAux(Dyn)?",  # the length of mcEventWeights, once it has been written to a TTree
    Kind.TRUTH: r"pileup_(ntrueint|npu|sum[el]oot|g?pudensity|pthatmax)|generator_(binvar|scalepdf|(x|xpdf|id)[12])"
    r"|n?lhe(_.*|part.*)|n?gen_?(part|jet|met|vtx|vistau|dressedlepton|isolatedphoton).*|truth_.*|htxs_.*"
    r"|.*_(gen(part|jet)(idx|flav)|hadronflavour|partonflavour)",
    Kind.LIKE_TRUTH: r"pileup_.*|generator_.*|n?lhe.*",
    Kind.LIKE_INDEX: r".*[_ .](id|idx|index|uid|key|number|num|no|nr)|(?-i:.*[a-z](Id|ID|Idx|Index|Number|No|Nr))"
    r"|u?uid|idx|key|row|(i|n_?)?ev(t|ent)?|subject|patient|participant",
}
_COMPILED = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _PATTERNS.items()}
_ATLAS_PATTERNS = {
    Kind.SAMPLE: r"(xTrigDecision|TrigConfKeys)\..*|EventInfo\.(mcEventNumber|timeStamp.*|bcid|random(run|lumi).*"
    r"|detectorMask.*|.*Flags|.*Bitmask|beam(Pos|Tilt|Status).*|pileUpMixture.*|extendedLevel1ID|level1Trigger.*"
    r"|statusElement)",
    Kind.WEIGHT: r"n?EventInfo\..*weight.*",
    Kind.TRUTH: r".*truth.*|(BornLeptons|HardScatter\w*)\..*|EventInfo\.(GenFilt|HF_Class|(Simple)?HFClass|PDF).*",
}
"""For `CONTAINER.variable`. Whatever else is in EventInfo goes by the variable's name."""
_ATLAS_COMPILED = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _ATLAS_PATTERNS.items()}
_LIKE_A_WEIGHT = re.compile(
    r"weight|wgt|scale_?factor|k_?factor|xsec|cross_?section|prescale|sumw"
    r"|(^|_)(w|wt|sf|xs|lumi|norm|sign|eff)\d*(_|$)|(?-i:SF)",
    re.IGNORECASE,
)


def kind_of(name: str) -> Kind | None:
    store = store_of(name)
    if store and (kind := _first_match(_ATLAS_COMPILED, ".".join(store))):
        return kind
    return _first_match(_COMPILED, _of_the_event(name))


def _first_match(patterns: dict[Kind, re.Pattern[str]], name: str) -> Kind | None:
    return next((kind for kind, pattern in patterns.items() if pattern.fullmatch(name)), None)


def _of_the_event(name: str) -> str:
    """`runNumber` for ATLAS's `EventInfoAuxDyn.runNumber`."""
    store = store_of(name)
    return store[1] if store and store[0].startswith("EventInfo") else name


def is_bookkeeping(name: str) -> bool:
    """By the name alone, which is all that decides a trained model's inputs."""
    return kind_of(name) not in (None, Kind.LIKE_INDEX)


def sounds_like_a_weight(name: str) -> bool:
    return bool(_LIKE_A_WEIGHT.search(name))


def standard_weights(names: list[str], *, in_lists: bool = False) -> list[str]:
    """The columns that experiments' formats use for the generator's weight, the most usual first."""
    patterns = _STANDARD_LISTS if in_lists else _STANDARD_WEIGHTS
    own = {name: _of_the_event(name) for name in names}
    return [name for pattern in patterns for name in names if re.fullmatch(pattern, own[name], re.IGNORECASE)]
