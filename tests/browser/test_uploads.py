import re

from playwright.sync_api import expect

from ..library.test_reading_text import BINS
from .page import choose, upload


def test_too_many_files_are_refused_by_their_number(visit):
    page = visit("tab=data")
    files = [{"name": f"{number}.csv", "mimeType": "text/csv", "buffer": b"1,2"} for number in range(65)]
    page.get_by_label("Drop or choose a run").set_input_files(files)
    expect(page.get_by_role("alert").filter(has_text="That is 65 files. The limit is 64")).to_be_visible()


def test_a_file_of_several_blocks_asks_which(visit):
    page = visit()
    choose(page, "Background: Prior", "Table")
    upload(page, "Background: Prior: load a table", "bins.csv", BINS.encode())
    expect(page.get_by_role("alert").filter(has_text="bins.csv holds 2 blocks")).to_be_visible()
    choose(page, "Which one?", "model")
    expect(page).to_have_url(re.compile("edges=0,100,200&background.prior.counts=650,420"))
    expect(page.get_by_role("combobox", name="Which one?")).to_have_count(0)
