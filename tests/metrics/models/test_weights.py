import math

import pytest

from qmds_metrics.errors import InputError, ResourceError
from qmds_metrics.models.weights import Weights

NAMES = {"m": ["x"]}


def test_weights_survive_a_file_and_give_a_logistic_score(tmp_path):
    weights = Weights({"m": {"bias": -1.0, "x": 2.0}}, "made up")
    weights.save(tmp_path / "w.json")
    assert Weights.read(tmp_path / "w.json", NAMES, "refit") == weights
    assert weights.probability("m", {"x": 1.5}) == pytest.approx(1 / (1 + math.exp(-2)))
    assert weights.probability("m", {"x": -1e9}) == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 3, "source": ""}', "upgrade"),
        ('{"format": 2, "source": "", "models": {"m": {"bias": 0}}}', "no weight for 'x' in m"),
        (
            '{"format": 2, "source": "", "models": {"m": {"y": 0}}}',
            "'y' in m, and that feature is gone",
        ),
        ('{"format": 1, "source": ""}', "run `refit`"),
        ('{"format": 2, "source": "", "models": {"m": {"bias": NaN, "x": 1}}}', "is nan"),
        ("[]", "does not hold"),
        ("weights", "does not hold"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, cause):
    (tmp_path / "w.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        Weights.read(tmp_path / "w.json", NAMES, "refit")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ResourceError, match="absent"):
        Weights.read(tmp_path / "absent", NAMES, "refit")
