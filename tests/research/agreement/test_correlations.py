import pytest

import qmds_eval as qe
from qmds_eval.research.agreement.correlations import correlate_saved
from qmds_eval.research.agreement.scoring import SavedScores
from qmds_eval.research.agreement.sets import SETS
from qmds_eval.research.agreement.tables import agreement_tables


def test_a_sample_and_a_set_that_the_metric_was_fitted_on_are_marked(tmp_path):
    rows = [
        qe.Example(id=name, system=str(rank), ratings={"litepyramid_recall": (rank / 3,)})
        for name in "abc"
        for rank in range(3)
    ]
    scores = [{"id": r.id, "system": r.system, "pyramid": int(r.system) ** 2} for r in rows[:6]]
    (tmp_path / "realsumm").mkdir()
    SavedScores("pyramid(judge=nli)@1", 3.0, scores).write(tmp_path / "realsumm" / "mine.json")
    (found,) = correlate_saved(SETS["realsumm"], rows, tmp_path)
    assert found.value == pytest.approx(1)
    assert (found.inputs, found.whole, found.fitted, found.seconds) == (2, False, True, 0.5)


@pytest.mark.parametrize(
    ("precision", "notes"), [("int8", ["mine ran in int8 on RAGTruth."]), ("float32", [])]
)
def test_an_auc_cell_and_the_note_on_its_precision(tmp_path, precision, notes):
    rows = [qe.Example(id=str(at), ratings={"faithful": (at % 2,)}) for at in range(4)]
    scores = [{"id": row.id, "system": row.system, "blanc": int(row.id)} for row in rows]
    (tmp_path / "ragtruth").mkdir()
    saved = SavedScores(f"blanc(precision={precision})@1", 1.0, scores)
    saved.write(tmp_path / "ragtruth" / "mine.json")
    found = list(correlate_saved(SETS["ragtruth"], rows, tmp_path))
    table, _ = agreement_tables(found, {SETS["ragtruth"]: rows})
    assert table.cells[-1][1].text == "0.75"  # 1 and 3 beat 0 and 2 in three pairs of four.
    assert [note for note in table.notes if " ran in " in note] == notes
