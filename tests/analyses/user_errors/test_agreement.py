import pytest

import taulens as tl
from builders import build_one_trial_run


def test_two_labellers_give_the_textbook_confusion_matrix(save, save_labels):
    content = build_one_trial_run(*[1] * 50)
    first, second = "x" * 25 + "." * 25, "x" * 20 + "." * 5 + "x" * 10 + "." * 15
    study = tl.load(save(content), labels=save_labels(content, one=first, two=second))
    pairs = tl.agreement(study).filter(severity="total")
    assert pairs[
        "first", "second", "n_both", "n_only_first", "n_only_second", "n_neither"
    ].rows() == [
        ("rules", "labels by model:one", 0, 0, 25, 25),
        ("rules", "labels by model:two", 0, 0, 30, 20),
        ("labels by model:one", "labels by model:two", 20, 5, 10, 15),
    ]
    assert pairs["precision", "recall", "kappa"].row(-1) == pytest.approx((0.8, 2 / 3, 0.4))
    assert (
        tl.user_errors(study).filter(source="labels", severity="total")["estimate"].item() == 0.55
    )
