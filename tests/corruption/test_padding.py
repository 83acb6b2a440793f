"""Which cells `padding` and `fixed` spare, against the layout that the data was made with."""

import numpy as np
import pandas as pd
import pytest

import planing
from planing import InputError
from planing.corruption.fixed import find_fixed
from planing.corruption.targets import Selector
from planing.data import containers

ROWS, SLOTS = 400, 6
FEATURES = ("pt", "d0", "charged", "muon")


def spared(data, fixed=None, padding=None):
    """Shape (rows, inputs)."""
    inputs = containers.from_dict(data) if isinstance(data, dict) else containers.from_array(data)
    found = find_fixed(inputs, Selector(inputs, None, {}), fixed, padding, np.ones(inputs.rows, bool))
    cells = range(len(inputs.names))
    return np.column_stack([~found.live(cell) | (cell in found.always) for cell in cells])


def flat(*arrays):
    return np.hstack([array.reshape(ROWS, -1) for array in arrays])


@pytest.fixture
def empty(rng):
    return np.arange(SLOTS) >= rng.integers(2, SLOTS + 1, (ROWS, 1))


@pytest.fixture
def particles(rng, empty):
    """Shape (events, features, particles). A neutral particle has no impact parameter, and most events no muon."""
    charged, muon = (rng.random(empty.shape) < share for share in (0.6, 0.05))
    return (
        np.stack([rng.random(empty.shape), rng.normal(size=empty.shape) * charged, charged, muon], 1) * ~empty[:, None]
    )


@pytest.fixture
def cells(empty, particles):
    return np.broadcast_to(empty[:, None], particles.shape)


def test_either_order_of_the_axes(particles, cells):
    assert (spared(particles, padding=0) == flat(cells)).all()
    assert (spared(particles.swapaxes(1, 2), padding=0) == flat(cells.swapaxes(1, 2))).all()
    assert (spared(particles[..., ::-1], padding=0) == flat(cells[..., ::-1])).all()
    assert (spared(particles[..., :4], padding=0) == flat(cells[..., :4])).all()
    assert not spared(particles[..., :2], padding=0).any()


def test_features_may_have_fillers_of_their_own(particles, cells, empty):
    particles[:, 0][empty] = -999
    for padding in (0, -999):
        assert (spared(particles, padding=padding) == flat(cells)).all()


@pytest.mark.parametrize("mask", ["none", "real", "padded"])
@pytest.mark.parametrize("split", [2, 4])
def test_several_arrays_of_the_same_particles(particles, cells, empty, mask, split):
    data = {f"part{index}": part for index, part in enumerate(np.split(particles, split, axis=1))}
    data |= {} if mask == "none" else {"mask": (empty if mask == "padded" else ~empty)[:, None]}
    found = spared(data, padding=0)
    assert (found[:, : cells[0].size] == flat(cells)).all() and found[:, cells[0].size :].all()


def test_what_a_mask_hides_need_not_be_blank(rng, empty, cells):
    found = spared({"x": rng.normal(size=cells.shape), "mask": ~empty}, padding=0)
    assert (found[:, :-SLOTS] == flat(cells)).all()


@pytest.mark.parametrize("name", ["jet{1}_{0}", "Jet_{0}[{1}]", "{0}_{1}"])
def test_numbered_columns(rng, particles, cells, name):
    columns = {name.format(f, p): particles[:, i, p] for i, f in enumerate(FEATURES) for p in range(SLOTS)}
    others = {"is_ee": rng.integers(2, size=ROWS), "met": rng.normal(size=ROWS)}
    assert (spared(columns | others, padding=0) == flat(cells, np.zeros((ROWS, 2), bool))).all()


def test_flat_tables(rng, particles, cells):
    assert not spared(particles[:, [0, 2], 0], padding=0).any()
    assert (spared(particles[:, [0, 2], -1], padding=0) == cells[:, :2, -1]).all()
    assert (spared(flat(particles[:, [0, 2]]), padding=0) == flat(cells[:, :2])).all()
    table = np.where(rng.random((ROWS, 3)) < 0.3, -999, rng.integers(3, size=(ROWS, 3)))
    assert (spared(dict(zip(("x1", "y1", "z"), table.T, strict=True)), padding=-999) == (table == -999)).all()


def test_tokens(rng, empty):
    tokens = rng.integers(1, 20, empty.shape) * ~empty
    data = {"input_ids": tokens, "token_type_ids": (np.arange(SLOTS) > 2) * ~empty, "attention_mask": ~empty * 1}
    assert (spared(tokens, padding=[0, 1]) == (tokens < 2)).all()
    assert (spared(data, padding=[0, 1])[:, :SLOTS] == (tokens < 2)).all()
    assert (spared(data, padding=0)[:, : 2 * SLOTS] == flat(empty, empty)).all()


def test_a_flag_is_seen_to_be_used(rng, particles):
    def charged_share(batch):
        return batch[:, 2].sum(axis=1) / (batch[:, 0] > 0).sum(axis=1)

    result = planing.corrupt(charged_share, particles, label=charged_share(particles) > 0.6, padding=0, scramble="[2]")
    assert result.rows[-1].drop == pytest.approx(0.5, abs=0.05)


def test_masks_that_broadcast_or_are_given_by_input(particles, cells, empty):
    data = {"x": particles, "y": particles[:, :1]}
    for mask in (empty, empty[:, None], cells):
        assert (spared(particles, mask) == flat(cells)).all()
        assert (spared(data, {"x": mask}) == flat(cells, empty & False)).all()
    assert (spared(data, empty[:, None]) == flat(cells, empty)).all()
    assert (spared(data, {"y": empty[0]}) == flat(cells & False, np.tile(empty[0], (ROWS, 1)))).all()
    assert not spared(data, {"x": np.zeros(particles.shape[1:], bool)}).any()
    with pytest.raises(InputError, match="in several ways"):
        spared(particles[..., :4], empty[:, :4])


def test_masks_that_choose_what_to_scramble(particles, empty):
    selector = Selector(containers.from_dict({"x": particles, "y": particles[:, 0]}), None, {})
    first = np.arange(SLOTS) == 0
    for mask in (first, first[None], np.tile(first, (ROWS, 1, 1))):
        (target,) = selector.experiments("--scramble", {"x": mask})
        assert target.variables == [f"x[{feature},0]" for feature in range(4)]
    for given, cause in [
        ({"x": first & False}, "selects no input"),
        ({"x": np.zeros(particles.shape, bool)}, "selects no input"),
        ({"x": empty}, "differs from row to row"),
        ({"x": first[:5]}, "shape of one row"),
        ({"z": first}, "no input 'z'"),
        ({"x": slice(2)}, "a mask of truth values"),
    ]:
        with pytest.raises(InputError, match=cause):
            selector.experiments("--scramble", [given])


@pytest.mark.parametrize("mode", ["shuffle", "conditional"])
def test_weights_that_cancel_are_refused_with_a_remedy_that_works(rng, mode):
    frame = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    weights = rng.normal(size=300)
    options = {"label": frame.a, "weight": weights - weights.mean() + 1e-4, "scramble": "a", "metric": "mse"}
    with pytest.raises(InputError, match=r"add events.* or use --mode constant$"):
        planing.corrupt(lambda x: x.a, frame, mode=mode, repeats=20, **options)
    assert planing.corrupt(lambda x: x.a, frame, mode="constant", **options).rows[0].score == 0


def test_the_events_own_numbers_are_no_particles(rng, particles, empty, cells):
    counts, measured = rng.poisson(1, (ROWS, 3)), rng.normal(size=empty.shape)
    found = spared({"jets": particles, "mask": ~empty, "counts": counts, "event": measured}, padding=0)
    assert (found == flat(cells, np.ones_like(empty), np.zeros_like(counts), np.zeros_like(empty))).all()


@pytest.mark.parametrize(("start", "end", "pad"), [(0, 2, 1), (7, 1, 0)])
def test_special_tokens_with_small_ids(rng, empty, start, end, pad):
    tokens = np.where(empty, pad, rng.integers(8, 50, empty.shape))
    tokens[:, 0], tokens[np.arange(ROWS), (~empty).sum(axis=1) - 1] = start, end
    assert (spared(tokens, padding=[start, end, pad]) == (tokens < 8)).all()


@pytest.mark.parametrize("name", ["{v}_{o}{i}", "{o}{i}_{v}", "reco_{o}_{v}_{i}", "{v}_{o}_{i}", "{o}_{v}[{i}]"])
def test_two_collections_with_the_same_numbers(rng, name):
    counts = {owner: rng.poisson(1.5, ROWS) for owner in ("jet", "lep")}
    places = [(o, i, v) for o in counts for i in range(2) for v in ("pt", "m", "tag")]
    data = {
        name.format(o=o, i=i, v=v): (counts[o] > i) * (rng.integers(2, size=ROWS) if v == "tag" else rng.random(ROWS))
        for o, i, v in places
    }
    assert (spared(data, padding=0) == np.column_stack([counts[o] <= i for o, i, _ in places])).all()


def test_with_no_empty_particle_the_cells_are_meant(rng):
    data = {"met": rng.random(ROWS), "lead": rng.integers(0, 9, ROWS), "flag": rng.integers(2, size=ROWS)}
    assert (spared(data, padding=0) == np.column_stack([data["met"] < 0, data["lead"] == 0, data["flag"] < 0])).all()


def test_a_feature_that_was_made_after_the_padding(rng, particles, empty):
    data = np.concatenate([particles, particles[:, :1] - rng.normal(size=(ROWS, 1, 1))], axis=1)
    assert (spared(data, padding=0) == flat(np.broadcast_to(empty[:, None], data.shape))).all()
