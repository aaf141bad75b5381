from playwright.sync_api import expect

import statebench_core as sb
from tests.browser.driving import choose, go, marks, opened, press, sees, settled, unfold
from tests.harnesses.lm_eval_logs import write_log


def test_a_colleagues_checkpoints_are_uploaded_and_drawn_in_the_order_of_training(page, app_url, stranger, tmp_path):
    theirs, export = tmp_path / "theirs.sqlite", tmp_path / "theirs.parquet"
    for revision in ("step10000", "step2000"):
        sb.import_results(write_log(arguments={"revision": revision}), store=theirs)
    sb.export_results(export, store=theirs)

    page.goto(f"{app_url}/data")
    press(page, "Exchange results")
    page.locator("input[type=file]").set_input_files(export)
    press(page, "Import")
    sees(page, "2 new trials")

    go(page, "Curves")
    unfold(page, "Filters and layout")
    choose(page, "Along", "revision")
    settled(page, "curves-revisions")
    for tab in (page, opened(stranger, page.url)):
        expect(marks(tab)).to_have_count(2)
        expect(tab.locator(".role-axis-label text").filter(has_text="step")).to_have_text(["step2000", "step10000"])
