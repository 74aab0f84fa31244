import re

from helpers import CHAPTERS

from vibrolab.publishing._questions import export_gift


def test_gift_export_has_every_question_with_one_correct_option():
    chapters = [path for path in CHAPTERS if path.stem[0].isdigit()]
    blocks = export_gift(chapters).strip().split("\n\n")
    questions = [block for block in blocks if not block.startswith("$CATEGORY")]
    assert len(blocks) - len(questions) == 17
    assert len(questions) == sum(path.read_text("utf-8").count("**Question ") for path in chapters)
    for question in questions:
        # After removing escaped characters, only the control characters of GIFT may remain.
        syntax = re.sub(r"[^~=#{}:]", "", re.sub(r"\\.", "", question))
        assert re.fullmatch(r"::::\{(~#)*=#(~#)*\}", syntax), question
        assert syntax.count("#") >= 3
