"""Model-written stories, in the forms that open readers of AQUAINT and AQUAINT-2 describe."""

import pytest

from qmds_eval.inputs.datasets.nist.newswire import clean

LEAD = "The ferry _ the last on the lake _ stopped."


@pytest.mark.parametrize(
    "dateline",
    [
        "ORRIN _ ",
        "ORRIN -- ",
        "ORRIN--",
        "ORRIN - ",
        "ORRIN &MD; ",
        "ORRIN &UR; &LR; _ ",
        "EL CORBY, N.M. _ ",
        "ST. BRENWICK-ON-SEA, Trinidad and Tobago (AP) _ ",
        "McHALDEN, Texas (AP) -- ",
        "ORRIN, Belgium (AP) - ",
        "ORRIN, Iraq (AP) ",
        "ORRIN, December 26 (Xinhua) -- ",
        "ORRIN, Jan. 5, 2005 (AFP) - ",
        "Tessaly, Oct. 1 (CNA) ",
        "ORRIN (JP): ",
        "(AP) -- ",
        "FERRY-U.S. (Washington) _ ",
        "LAKE-FERRY (Undated) ",
        "ORRIN, Colo.\n(AP) -- ",
        "ORRIN, Jan.\n5 (Xinhua) -- ",
        "ORRIN (AP) --\n",
    ],
)
def test_a_dateline_is_removed(dateline):
    assert clean(dateline + LEAD) == LEAD


@pytest.mark.parametrize(
    "story",
    [
        LEAD,
        "NASA -- the space agency -- bought the ferry.",
        "ORRIN FERRIES - Europe's oldest line - closed yesterday.",
        "THE GOVERNMENT will close the ferry, Mr Halden said.",
        "U.S.-European talks on the ferry ended.",
        "Orrin -- Marlow was the last route.",
        "The Associated Press (AP) reported it.",
        "Agence France-Presse (AFP) Monday reported it.",
        "It was sold to AT&T; R&D; and the rest stayed.",
        "The trim (an optional extra) cost more (the story can be told now).",
        "One.\nTwo.\nThree.\nFour.\nNATO _ Europe's shield _ met.",
    ],
)
def test_a_sentence_that_resembles_a_dateline_or_note_is_kept(story):
    assert clean(story) == story


def test_only_datelines_with_an_agency_are_removed_after_the_first():
    story = "ORRIN (AP) _ One.\nNATO _ Europe's shield _ met.\nCORBY, Ohio (AP) _ Two."
    assert clean(story) == "One.\nNATO _ Europe's shield _ met.\nTwo."


def test_codes_notes_and_sign_offs_are_removed():
    story = (
        "By A. WRITER &QL; ORRIN _ The &UR; Orrin Star &LR; closed. &HT; &Cx1f;\n"
        "(STORY CAN END HERE.\nOPTIONAL MATERIAL FOLLOWS)\n"
        "(Begin optional trim) It was (BEGIN ITAL)very(END ITAL) old. &qc;\n"
        "___\nnn\nENDIT\nStory Filed By Cox Newspapers\nNYT-01-02-99 0304EST &QL;"
    )
    assert clean(story) == "By A. WRITER\nThe Orrin Star closed.\nIt was very old."
