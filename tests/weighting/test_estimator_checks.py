"""scikit-learn's own checks of an estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

from planing import InputError, Planer
from planing.data.loading import Events, Request
from planing.weighting.fitted import fit_planer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TOO_FEW_EVENTS = {
    "check_dict_unchanged",
    "check_dont_overwrite_parameters",
    "check_dtype_object",
    "check_estimators_dtypes",
    "check_estimators_fit_returns_self",
    "check_estimators_overwrite_params",
    "check_f_contiguous_array_estimator",
    "check_fit2d_1feature",
    "check_fit2d_predict1d",
    "check_fit_score_takes_y",
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
    "check_n_features_in_after_fitting",
    "check_readonly_memmap_input",
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weights_list",
    "check_sample_weights_not_an_array",
    "check_sample_weights_not_overwritten",
    "check_sample_weights_pandas_series",
    "check_sample_weights_shape",
}
"""They fit on at most 40 rows, from which no weights can be estimated."""
NO_OVERLAP = {"check_estimators_pickle", "check_pipeline_consistency", "check_positive_only_tag_during_fit"}
"""They fit on classes that lie apart, which no weights can match."""

CHECKS = [
    pytest.param(planer, check, id=getattr(check, "func", check).__name__)
    for planer, check in estimator_checks_generator(Planer(method="histogram", folds=2))
]


@pytest.fixture(scope="module")
def one_fit():
    rng = np.random.default_rng(0)
    events = Events(rng.normal(size=(400, 1)), Request(label=rng.integers(2, size=400)), with_inputs=False)
    return fit_planer(events, None, method="histogram", folds=2)


@pytest.mark.parametrize(("planer", "check"), CHECKS)
def test_check(planer, check, one_fit, monkeypatch):
    """A check whose sample must be refused still passes in all else, once the weights come from another sample."""

    def read_only(events, *_, **__):
        events.classes(), events.reader.weights(events.request.weight), list(map(events.reader.column, events.columns))
        return one_fit

    if getattr(check, "func", check).__name__ in TOO_FEW_EVENTS | NO_OVERLAP:
        with pytest.raises((ValueError, AssertionError)) as refusal:
            check(planer)
        assert any(isinstance(each, InputError) for each in (refusal.value, refusal.value.__context__))
        monkeypatch.setattr("planing.weighting.planer.fit_planer", read_only)
    check(planer)


def test_it_knows_the_columns_that_it_was_fitted_on(events):
    planer = Planer("a", method="histogram", folds=2).fit(pd.DataFrame(events), events["label"])
    assert planer.n_features_in_ == 4 and list(planer.feature_names_in_) == list(events)
    planer.set_params(variables=0).fit(events["a"][:, None], events["label"])
    assert planer.n_features_in_ == 1 and not hasattr(planer, "feature_names_in_")
