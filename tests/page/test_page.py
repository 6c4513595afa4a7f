"""The page in Chromium, against `auxo serve`. All data here are simulated or invented."""

import json
import os
import re
import subprocess

from playwright.sync_api import expect

from auxo.service.spec.validation import spec
from tests.api import CHILD, EXAMPLES

EXPORT = """Patient ID;Gender;DOB;Visit date;Tallness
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
    expect(page.locator("#tabs")).to_be_visible()
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    visitor.press("Forget key")
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_an_example_gives_a_chart_with_its_downloads(visitor, api):
    visitor.enter().press("Rare disorders")
    visitor.has_read("cohort.csv (simulated): 176 rows, 90 children")
    expect(visitor.option("Column of groups")).to_have_value("gene")
    visitor.option("Height").check()
    job = visitor.run().job
    expect(visitor.report.get_by_role("heading", name="GENE1")).to_be_visible()

    visitor.selector("Group").select_option("GENE2")
    expect(visitor.report.get_by_role("heading", name="GENE1")).to_have_count(0)
    expect(visitor.report.get_by_role("heading", name="GENE2")).to_be_visible()
    table = api.call(f"GET /v1/jobs/{job}/tables/charts.csv", params={"group": "GENE2"})
    assert visitor.download("Charts CSV") == ("chart-charts-GENE2.csv", table.content)
    result = visitor.result()
    assert [chart["group"] for chart in result["charts"]] == ["GENE1", "GENE2"]
    assert result["provenance"]["options"]["clean"] is not False  # the service's default applies
    assert visitor.download("Chart PNG")[1].startswith(b"\x89PNG")
    name, content = visitor.download("GENE2 · Height Girls")
    assert (name, content[:4]) == ("chart-GENE2-height-female.pdf", b"%PDF")

    visitor.choose("z-scores")
    expect(visitor.option("Column of groups")).to_be_hidden()
    visitor.option("Reference").select_option(job)
    visitor.option("Column of groups").select_option("gene")
    assert api.get(f"/v1/jobs/{visitor.submit().job}")["kind"] == "z-scores"


def test_genes_are_pooled_only_on_request(visitor, api):
    rows = "\n".join((EXAMPLES / "cohort.csv").read_text().splitlines()[:40])
    visitor.enter().pick(registry=rows)
    visitor.choose("chart")
    visitor.option("Height").check()
    visitor.press("Run")
    expect(visitor.option("Column of groups")).to_be_focused()
    assert api.get("/v1/jobs")["items"] == []
    visitor.option("Column of groups").select_option("None: pool all children")
    visitor.choose("z-scores")
    visitor.choose("chart")
    assert [chart["group"] for chart in visitor.submit().result()["charts"]] == [None]
    visitor.pick(another=rows)
    visitor.has_read("another: 39 rows")
    expect(visitor.option("Column of groups")).to_have_value("")


def test_a_long_result_offers_the_sex_and_measure_that_come_last(visitor, api):
    rows = [f"{'a' * 900}{child},F,4,101," for child in range(2_500)]
    table = "\n".join(["id,sex,age_years,height_cm,weight_kg", *rows, "last,M,4,,16"])
    job = api.run("z-scores", dataset=api.upload(table.encode()))
    visitor.enter(job["id"])
    expect(visitor.selector("Sex").locator("option")).to_have_text(["All", "Female", "Male"])
    expect(visitor.selector("Measure").locator("option")).to_have_text(["All", "Height", "Weight"])


def test_a_refused_file_asks_what_each_code_means_and_then_counts_the_sexes(anyone):
    page = anyone.enter().page
    anyone.pick(export=EXPORT)
    anyone.has_read("not read yet")
    anyone.was_refused(422)
    questions = page.locator("#questions")
    expect(questions.get_by_label(re.compile(r"\b2\b")).first).to_have_value("")
    questions.get_by_label(re.compile("Gender.*2|2.*Gender")).select_option("Female")
    questions.locator("select:has([value=dmy])").select_option("Day, month, year")
    anyone.column("Tallness").select_option("height")
    anyone.column("Unit of Tallness").select_option("metres")
    anyone.is_accessible()
    assert not re.search(r"[`{]|sex_codes|date_order", page.locator("#data").inner_text())
    anyone.press("Read again")

    anyone.has_read("1 row, 1 child")
    expect(page.locator("#read-notices")).to_contain_text("1 girl and 0 boys")
    expect(anyone.column("Gender")).to_have_value("sex")
    questions.get_by_label(re.compile("Gender.*2|2.*Gender")).select_option("Male")
    anyone.press("Read again")
    expect(page.locator("#read-notices")).to_contain_text("0 girls and 1 boy")
    anyone.choose("z-scores")
    [score] = anyone.submit().result()["scores"]
    assert (score["id"], score["date"], round(score["value"], 6)) == ("007", "2024-08-03", 101.5)


def test_a_file_is_cleaned_looked_through_and_downloaded(anyone):
    heights = {3: 95.2, 4: 102.4, 5: 43.0, 6: 115.8, 7: 121.9}  # the third is in inches
    rows = [f"A,F,{age},{cm}" for age, cm in heights.items()]
    anyone.enter().pick(clinic="\n".join(["id,sex,age_years,height_cm", *rows]))
    anyone.choose("cleaning")
    anyone.run()
    expect(anyone.report.locator("body")).to_contain_text("inches")
    cleaned = anyone.download("Download the cleaned file")[1].decode()
    assert [str(cm).removesuffix(".0") in cleaned for cm in heights.values()] == [1, 1, 0, 1, 1]
    anyone.is_accessible()


def test_with_a_child_picked_every_download_on_offer_works(visitor, api):
    dataset = api.upload(_healthy(children=20).encode())
    job = api.run("comparison", dataset=dataset, models=["lme"], scenarios=["new_individual"])
    tested = api.call(f"GET {job['links']['tables']['errors']}").text
    page = visitor.enter(job["id"]).page
    visitor.selector("Child").fill(re.search(r"H\d+", tested)[0])
    page.keyboard.press("Enter")
    page.get_by_text("Downloads", exact=True).click()
    expect(page.get_by_role("button", name="Ranking CSV")).to_have_count(0)
    for offer in page.locator(".offer button:first-of-type").all():
        with page.expect_download():
            offer.click()


def test_typed_options_survive_a_change_of_kind_and_of_file(visitor):
    visitor.enter().press("Healthy children")
    visitor.choose("comparison")
    visitor.option("Fractions").fill("0.3")
    visitor.choose("z-scores")
    visitor.pick(fewer=_healthy(children=20))
    visitor.has_read("20 children")
    visitor.choose("comparison")
    expect(visitor.option("Fractions")).to_have_value("0.3")


def test_the_latest_answer_counts_and_an_error_names_the_control(visitor):
    visitor.enter().pick(survey="sex,age_years,height_cm,weight\nF,4,101,16\nM,5,110,19")
    visitor.page.locator("#questions select").select_option("Weight in kg")
    visitor.was_refused(422)
    visitor.column("weight").select_option("ignore")
    visitor.press("Read again")
    visitor.has_read("2 rows")
    expect(visitor.column("weight")).to_have_value("ignore")
    expect(visitor.page.locator("#kinds [value=model]")).to_be_disabled()
    visitor.choose("chart")
    visitor.option("Method").select_option("lms")
    visitor.press("Run")
    expect(visitor.page.locator("#analysis .error:not(:empty)")).to_contain_text("Method: LMS")
    visitor.was_refused(422)


def test_a_page_that_cannot_load_says_so(visitor):
    visitor.page.route("**/openapi.json", lambda route: route.fulfill(status=503))
    visitor.page.goto(visitor.url)
    expect(visitor.page.get_by_role("alert").first).to_contain_text("could not be loaded")
    visitor.was_refused(503)


def test_a_file_that_changed_on_disk_is_asked_for_again(visitor, tmp_path):
    file = tmp_path / "export.csv"
    file.write_text(EXPORT)
    visitor.enter().page.locator("#picker").set_input_files(file)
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
    visitor.has_read("export.ndjson, export.ndjson: 1 row, 1 child.")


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
    visitor.option("Model (required)").select_option(model)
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
    expect(visitor.page.locator("#job-status")).to_have_text("Done")
    visitor.pick(two=_healthy(children=2))
    visitor.has_read("2 children")
    expect(visitor.page.locator("#report")).to_be_hidden()
    visitor.choose("screenings")
    visitor.option("Standard").select_option(standard)
    visitor.run()

    visitor.selector("Child").fill("nobody")
    expect(visitor.page.locator("#known-id option")).to_have_count(2)
    visitor.page.keyboard.press("Enter")
    expect(visitor.selector("Child")).to_have_accessible_description(re.compile("No row has"))
    expect(visitor.page.locator("#report")).to_be_hidden()
    visitor.was_refused(404)


def test_a_norm_takes_columns_and_other_models(visitor):
    visitor.enter().press("Bone density")
    visitor.page.get_by_text("More options").click()
    visitor.press("Add one")
    models = visitor.submit().result()["models"]
    assert sorted(models[0]["covariates"]) == ["fat_percent", "weight_kg"]
    assert models[1]["covariates"] == []


def test_a_job_is_watched_cancelled_found_again_and_deleted(visitor, api):
    page = visitor.enter().page
    visitor.press("Healthy children")
    visitor.choose("comparison")
    page.get_by_text("More options").click()
    visitor.option("Repeats").fill("300")
    job = visitor.submit().job
    expect(page.locator("#job-status")).to_have_text("Running")
    expect(page.locator("#share-done")).to_have_text(re.compile(r"\d+% done"))
    visitor.press("Cancel")
    expect(page.locator("#job-status")).to_have_text("Cancelled")

    page.goto(f"{visitor.url}/#files")
    entry = page.locator(f"#uploads [data-id={job}]")
    entry.get_by_role("link", name="Model comparison").click()
    expect(page.locator("#job-status")).to_have_text("Cancelled")
    entry.get_by_role("button").click()
    visitor.confirm("Erase")
    expect(entry).to_have_count(0)
    expect(page.locator("#job-status")).to_be_empty()
    api.call(f"GET /v1/jobs/{job}", 404)


def test_an_earlier_upload_is_used_and_deleted(visitor, api):
    dataset = api.upload("bone.csv")
    page = visitor.enter().page
    entry = page.locator(f"#uploads [data-id={dataset}]")
    entry.get_by_role("button", name="The upload of").first.click()
    expect(visitor.column("spine_bmd")).to_be_disabled()
    expect(page.locator("#kinds")).to_be_visible()
    entry.get_by_role("button", name="Erase").click()
    visitor.confirm("Erase")
    expect(page.locator("#kinds")).to_be_hidden()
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
    visitor.option("Column of groups").select_option(header)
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
    expect(page.locator("main img, #read-status b, main script")).to_have_count(0)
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


def test_the_keyboard_alone_gets_from_the_key_to_a_download_at_phone_width(at_screen, key):
    visitor = at_screen("phone").start_afresh(key)
    page, keys = visitor.page, visitor.page.keyboard
    page.goto(visitor.url)
    expect(page.get_by_label("API key")).to_be_focused()
    keys.type(f"{visitor.key}\n")
    expect(page.locator("#child-title")).to_be_focused()
    keys.press("Shift+Tab")
    keys.press("Shift+Tab")
    keys.press("Enter")
    expect(page.locator("#data-title")).to_be_focused()
    _tab_to(page, page.get_by_role("button", name="Rare disorders"), "Enter")
    expect(visitor.option("Column of groups")).to_be_visible()
    _tab_to(page, page.get_by_role("radio", name="Growth charts"), "ArrowUp")
    keys.press("ArrowUp")
    expect(visitor.option("Reference")).to_be_visible()
    _tab_to(page, page.locator("#run"), "Enter")
    visitor.has_report()
    expect(page.get_by_role("heading", name="Result: z-scores")).to_be_focused()
    _tab_to(page, page.get_by_text("Downloads", exact=True), "Enter")
    with page.expect_download() as download:
        _tab_to(page, page.get_by_role("button", name="Scores CSV"), "Space")
    assert download.value.suggested_filename == "z-scores-scores.csv"
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    visitor.check()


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


def test_the_reference_renders_and_its_first_example_runs(visitor, tmp_path):
    page = visitor.page
    page.goto(f"{visitor.url}/docs")
    operations = sum(map(len, spec()["paths"].values()))
    expect(page.locator(".opblock")).to_have_count(operations)
    page.locator('[data-path="/v1/jobs/chart"]').click()
    expect(page.locator(".opblock.is-open")).to_contain_text("group_by")

    (tmp_path / "cohort.csv").symlink_to(EXAMPLES / "cohort.csv")
    example = ["bash", "-euc", page.locator("#first-call pre").inner_text()]
    settings = os.environ | {"AUXO_URL": visitor.url, "AUXO_API_KEY": visitor.key}
    subprocess.run(example, cwd=tmp_path, env=settings, check=True)
    assert json.loads((tmp_path / "result.json").read_text())["charts"]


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
