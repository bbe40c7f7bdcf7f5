import csv
import io

from reviews.oversight import spreadsheet
from tests.support.cast import REFUND

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", " \t=1", "\r=1", "\uff1d1", "a;=1+1", 'a;"=1', "a\n=1", "a\t=1"]


def download(cast):
    content = b"".join(cast.signed_in("auditor").get("/oversight/decisions.csv").streaming_content)
    assert content.startswith(b"\xef\xbb\xbf")
    return io.StringIO(content.decode("utf-8-sig"), newline="")


def test_each_settled_item_is_one_row_whatever_the_batch(cast, history, rival, monkeypatch):
    rival.alice.approve(rival.bot.refund(7))
    monkeypatch.setattr(spreadsheet, "BATCH", 4)
    rows = list(csv.DictReader(download(cast)))
    assert [(row["status"], row["decided_by_type"], row["edited"], row["override"]) for row in rows] == [
        ("approved", "user", "no", "no"),
        ("approved", "user", "yes", "no"),
        ("rejected", "user", "no", "no"),
        ("approved", "user", "no", "yes"),
        ("expired", "deadline", "no", "no"),
        ("approved", "deadline", "no", "no"),
        ("rejected", "rule", "no", "no"),
        ("approved", "rule", "no", "no"),
        ("approved", "rule", "no", "no"),
    ]
    assert (rows[1]["title"], rows[1]["approvals"]) == ("Refund 20 to c-1", cast.email("alice"))
    assert (rows[2]["reason"], rows[2]["confidence"], rows[2]["execution"]) == ("Too much.", "0.95", "")


def test_no_cell_is_a_formula_whichever_separator_the_spreadsheet_expects(cast):
    cast.configure(actions=[REFUND | {"summary": "{{input.customer}}"}])
    for text in [*FORMULAS, "Zoë, 2 - 1"]:
        cast.alice.approve(cast.bot.propose(input={"amount": 1, "customer": text}), reason=text)
    file = download(cast)
    for separator in ",;\t":
        file.seek(0)
        cells = [cell.strip() for row in csv.reader(file, delimiter=separator) for cell in row]
        assert [cell for cell in cells if cell.startswith(tuple("=+-@\uff1d"))] == []
    file.seek(0)
    titles = [row["title"] for row in csv.DictReader(file)]
    assert (titles[0], titles[-1]) == ("'=1+1", "Zoë, 2 - 1")
