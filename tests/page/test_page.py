"""The page in Chromium, against `auxo serve`. All data here are simulated or invented."""

import json
import re

from playwright.sync_api import expect

from auxo.service.spec.validation import spec
from tests.api import CHILD, EXAMPLES

EXPORT = """Patient ID;Gender;DOB;Seen;Tallness
007;2;01/02/2020;03/08/2024;1,015
"""
AWKWARD = ["=1+1", "<script>alert(1)</script>", "$x_{", "../a"]


def test_the_key_is_checked_kept_for_the_tab_and_forgotten(visitor):
    page = visitor.page
    page.goto(visitor.url)
    page.get_by_label("API key").fill("wrong")
    visitor.press("Continue")
    expect(page.get_by_label("API key")).to_have_accessible_description(re.compile("not know"))
    visitor.was_refused(401)

    visitor.enter().page.reload()
    expect(page.locator("#workspace")).to_be_visible()
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    visitor.press("Forget key")
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_an_example_gives_a_chart_with_its_downloads(visitor, api):
    visitor.enter().press("Rare disorders")
    visitor.has_read("cohort.csv (simulated): 176 rows, 90 children")
    expect(visitor.option("Group by")).to_have_value("gene")
    visitor.option("Height").check()
    job = visitor.run().job
    expect(visitor.report.get_by_role("heading", name="GENE1")).to_be_visible()

    visitor.selector("Group").select_option("GENE2")
    expect(visitor.report.get_by_role("heading", name="GENE1")).to_have_count(0)
    expect(visitor.report.get_by_role("heading", name="GENE2")).to_be_visible()
    table = api.call(f"GET /v1/jobs/{job}/tables/charts.csv", params={"group": "GENE2"})
    assert visitor.download("Charts CSV") == ("chart-charts-GENE2.csv", table.content)
    assert [chart["group"] for chart in visitor.result()["charts"]] == ["GENE1", "GENE2"]
    assert visitor.download("Chart PNG")[1].startswith(b"\x89PNG")
    name, content = visitor.download("GENE2 · Height Girls")
    assert (name, content[:4]) == ("chart-GENE2-height-female.pdf", b"%PDF")

    visitor.choose("z-scores")
    visitor.option("Reference").select_option(job)
    visitor.option("Group by").select_option("gene")
    assert api.get(f"/v1/jobs/{visitor.submit().job}")["kind"] == "z-scores"


def test_a_refused_file_is_corrected_where_each_error_is_shown(visitor):
    page = visitor.enter().page
    visitor.pick(export=EXPORT)
    expect(page.locator("#mapping > .error")).to_contain_text("There is no column age_years")
    expect(visitor.column("Gender")).to_have_value("sex")
    visitor.column("Seen").select_option("date")
    visitor.column("Tallness").select_option("height_m")
    remedies = {
        "sex_codes": lambda field: field.get_by_label("Female").fill("2"),
        "date_order": lambda field: field.get_by_role("combobox").select_option("dmy"),
        "decimal_mark": lambda field: field.get_by_role("combobox").select_option("comma"),
    }
    while answer := _read_again(visitor):
        visitor.was_refused(422)
        field = page.locator(f"#reading [data-field={answer['field']}]")
        expect(field.get_by_role("alert")).to_have_text(answer["message"].replace("`", ""))
        expect(field.locator("[aria-invalid]")).to_be_focused()
        remedies.pop(answer["field"])(field)
    visitor.was_refused(422)
    assert set(remedies) <= {"decimal_mark"}

    visitor.has_read("1 row, 1 child")
    [score] = visitor.submit().result()["scores"]
    assert (score["id"], score["date"], round(score["value"], 6)) == ("007", "2024-08-03", 101.5)


def _read_again(visitor):
    """The first error, if there is one."""
    with visitor.page.expect_response(lambda answer: answer.request.method == "POST") as answer:
        visitor.press("Read again")
    return answer.value.json().get("errors", [None])[0]


def test_a_changed_mapping_holds_the_analysis_back_and_replaces_the_upload(visitor):
    page = visitor.enter().page
    with page.expect_response(lambda answer: answer.status == 201) as first:
        visitor.press("Bone density")
    visitor.column("fat_percent").select_option("ignore")
    expect(page.locator("#run")).to_be_hidden()
    with page.expect_response(lambda answer: answer.status == 204) as erased:
        visitor.press("Read again")
    assert erased.value.url.endswith(first.value.json()["id"])
    expect(visitor.option("Outcome (required)")).to_have_value("spine_bmd")
    expect(visitor.option("fat_percent")).to_have_count(0)


def test_a_file_that_changed_on_disk_is_asked_for_again(visitor, tmp_path):
    file = tmp_path / "export.csv"
    file.write_text(EXPORT)
    visitor.enter().page.locator("#files").set_input_files(file)
    visitor.has_read("not read")
    visitor.was_refused(422)
    file.unlink()
    visitor.press("Read again")
    expect(visitor.page.locator("#data > .error")).to_contain_text("Choose the file again")


def test_several_fhir_files_can_be_dropped(visitor):
    patient = {"resourceType": "Patient", "id": "p", "gender": "male", "birthDate": "2020-01-01"}
    height = {
        "resourceType": "Observation",
        "status": "final",
        "code": {"coding": [{"system": "http://loinc.org", "code": "8302-2"}]},
        "subject": {"reference": "Patient/p"},
        "effectiveDateTime": "2024-01-01",
        "valueQuantity": {"value": 102, "code": "cm"},
    }
    carried = visitor.enter().page.evaluate_handle(
        """(texts) => {
            const carried = new DataTransfer();
            for (const text of texts) carried.items.add(new File([text], "export.ndjson"));
            return carried;
        }""",
        [json.dumps(patient), json.dumps(height)],
    )
    visitor.page.dispatch_event("#drop", "drop", {"dataTransfer": carried})
    visitor.has_read("2 files: 1 row, 1 child. Height.")


def _healthy(children):
    return "\n".join((EXAMPLES / "healthy.csv").read_text().splitlines()[: 1 + 12 * children])


def test_a_model_is_fitted_and_then_offered_for_predictions(visitor):
    visitor.enter().pick(healthy=_healthy(children=30))
    visitor.choose("model")
    visitor.option("Model").select_option("lme")
    visitor.page.get_by_text("LME options").click()
    visitor.option("Knots in months").fill("60, 120,168")
    model = visitor.submit().job
    assert visitor.result()["provenance"]["options"]["model"]["knots_months"] == [60, 120, 168]

    visitor.choose("predictions")
    expect(visitor.option("Model (required)")).to_have_value(model)
    ages = visitor.option("Ages in years (required)")
    ages.fill("8, ten")
    visitor.press("Run")
    expect(ages).to_have_accessible_description(re.compile("number"))
    expect(ages).to_have_attribute("aria-invalid", "true")
    visitor.was_refused(422)
    ages.fill("8, 10")
    assert len(visitor.submit().result()["predictions"]) == 60


def test_a_standard_is_built_and_then_offered_for_screening(visitor):
    visitor.enter().press("Healthy children")
    visitor.choose("standard")
    standard = visitor.submit().job
    expect(visitor.page.locator("#job-status")).to_have_text("Succeeded")
    visitor.pick(two=_healthy(children=2))
    visitor.has_read("2 children")
    expect(visitor.page.locator("#report")).to_be_hidden()
    visitor.choose("screenings")
    expect(visitor.option("Standard (required)")).to_have_value(standard)
    visitor.run()

    visitor.selector("Child").fill("nobody")
    expect(visitor.page.locator("#known-id option")).to_have_count(2)
    visitor.page.keyboard.press("Enter")
    expect(visitor.selector("Child")).to_have_accessible_description(re.compile("No row has"))
    expect(visitor.page.locator("#report")).to_be_hidden()
    visitor.was_refused(404)


def test_a_norm_takes_columns_and_json(visitor):
    visitor.enter().press("Bone density")
    visitor.page.get_by_text("More options").click()
    visitor.option("Compare").fill('[{"covariates": []}]')
    models = visitor.submit().result()["models"]
    assert sorted(models[0]["covariates"]) == ["fat_percent", "weight_kg"]
    assert models[1]["covariates"] == []


def test_a_job_is_watched_cancelled_found_again_and_deleted(visitor, api):
    page = visitor.enter().page
    visitor.press("Healthy children")
    page.get_by_text("More options").click()
    visitor.option("Repeats").fill("300")
    job = visitor.submit().job
    expect(page.locator("#job-status")).to_have_text("Running")
    expect(page.get_by_role("progressbar")).to_be_visible()
    visitor.press("Cancel")
    expect(page.locator("#job-status")).to_have_text("Cancelled")

    page.goto(visitor.url)
    page.get_by_label("Status").select_option("cancelled")
    entry = page.locator(f"#jobs [data-id={job}]")
    entry.get_by_role("link", name="Model comparison").click()
    expect(page.locator("#job-status")).to_have_text("Cancelled")
    page.once("dialog", lambda dialog: dialog.accept())
    entry.get_by_role("button").click()
    expect(entry).to_have_count(0)
    expect(page.locator("#job-status")).to_be_empty()
    api.call(f"GET /v1/jobs/{job}", 404)


def test_an_earlier_upload_is_used_and_deleted(visitor, api):
    dataset = api.upload("bone.csv")
    page = visitor.enter().page
    entry = page.locator(f"#uploads [data-id={dataset}]")
    entry.get_by_role("button", name="900 rows").click()
    expect(visitor.column("spine_bmd")).to_be_disabled()
    expect(page.locator("#run")).to_be_enabled()
    page.once("dialog", lambda dialog: dialog.accept())
    entry.get_by_role("button", name="Delete").click()
    expect(page.locator("#run")).to_be_hidden()
    api.call(f"GET /v1/datasets/{dataset}", 404)


def test_awkward_text_stays_text(visitor):
    heights = (104, 98, 107, 101, 110, 95, 103, 100, 106, 99, 102, 105)
    rows = [f"{group}{cm},{group},F,4.5,{cm}" for group in AWKWARD for cm in heights]
    header = "<img src=x>"
    page = visitor.enter().page
    visitor.pick(**{"<b>file": "\n".join([f"id,{header},sex,age_years,height_cm", *rows])})
    visitor.has_read("<b>file: 48 rows")
    expect(visitor.column(header)).to_have_value("keep")
    visitor.choose("chart")
    visitor.option("Group by").select_option(header)
    visitor.run()
    groups = visitor.selector("Group").locator("option").all_text_contents()
    assert sorted(groups) == sorted(["All", *AWKWARD])
    for group in AWKWARD:
        expect(visitor.report.get_by_role("heading", name=group)).to_be_visible()
    assert visitor.download("../a · Height Girls")[0] == "chart-_a-height-female.pdf"
    visitor.selector("Group").select_option("=1+1")
    name, table = visitor.download("Charts CSV")
    assert name == "chart-charts-_1_1.csv"
    assert b"'=1+1" in table
    expect(page.locator("main img, main b, main script")).to_have_count(0)
    expect(page.locator("#report")).to_have_attribute("sandbox", "allow-same-origin")


def test_a_new_kind_of_job_gets_a_form_from_the_description(visitor):
    paths = spec()["paths"] | {"/v1/jobs/bone-age": spec()["paths"]["/v1/jobs/norm"]}
    visitor.page.route(
        "**/openapi.json", lambda route: route.fulfill(json=spec() | {"paths": paths})
    )
    visitor.enter().press("Bone density")
    visitor.page.get_by_role("radio", name="Bone age").check()
    expect(visitor.option("Outcome (required)")).to_have_value("")
    expect(visitor.option("Outcome (required)")).to_contain_text("spine_bmd")


def test_the_keyboard_alone_gets_from_the_key_to_a_download_at_phone_width(visitor):
    page, keys = visitor.page, visitor.page.keyboard
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(visitor.url)
    expect(page.get_by_label("API key")).to_be_focused()
    keys.type(f"{visitor.key}\n")
    expect(page.locator("#files")).to_be_focused()
    _tab_to(page, page.get_by_role("button", name="Rare disorders"), "Enter")
    expect(visitor.option("Group by")).to_be_visible()
    _tab_to(page, page.get_by_role("radio", name="Growth charts"), "ArrowUp")
    expect(visitor.option("Reference")).to_be_visible()
    _tab_to(page, page.locator("#run"), "Enter")
    visitor.has_report()
    expect(page.get_by_role("heading", name="Result: z-scores")).to_be_focused()
    _tab_to(page, page.get_by_text("Downloads"), "Enter")
    with page.expect_download() as download:
        _tab_to(page, page.get_by_role("button", name="Scores CSV"), "Space")
    assert download.value.suggested_filename == "z-scores-scores.csv"
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def _tab_to(page, target, then):
    """Each stop on the way has a visible outline and a name."""
    for _ in range(40):
        page.keyboard.press("Tab")
        outline, name = page.evaluate(
            """() => {
                const stop = document.activeElement;
                const label = stop.labels?.[0] ?? stop;
                return [getComputedStyle(stop).outlineStyle, label.textContent];
            }"""
        )
        assert outline == "solid"
        assert name
        if target.evaluate("(target) => target === document.activeElement"):
            return page.keyboard.press(then)
    raise AssertionError("Tab never got there")


def test_the_reference_renders(visitor):
    page = visitor.page
    page.goto(f"{visitor.url}/docs")
    operations = sum(map(len, spec()["paths"].values()))
    expect(page.locator("nav a b")).to_have_count(operations)
    page.get_by_role("link", name="POST /v1/jobs/chart").click()
    page.get_by_role("link", name="ChartJobRequest").first.click()
    expect(page.locator("#ChartJobRequest")).to_be_in_viewport()
    expect(page.locator("#ChartJobRequest")).to_contain_text("group_by")


def test_a_failed_job_and_a_passing_outage_are_told(visitor, api):
    job = api.wait(api.submit("z-scores", data=CHILD))
    failed = job | {"status": "failed", "error": {"code": "timeout", "message": "It ran too long."}}
    answers = [{"json": failed}, {"status": 503}]
    visitor.page.route(f"**/v1/jobs/{job['id']}", lambda route: route.fulfill(**answers.pop()))
    page = visitor.enter(job["id"]).page
    expect(page.locator("#job-status")).to_contain_text("trying again")
    visitor.was_refused(503)
    expect(page.locator("#job-status")).to_have_text("Failed")
    expect(page.locator("#job > .error")).to_have_text("It ran too long.")
