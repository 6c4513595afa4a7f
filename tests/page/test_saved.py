"""Saved work in the page: its labels, its erasure, and publishing it. All data are simulated."""

import re

from playwright.sync_api import expect

from tests.api import EXAMPLES


def upload(api, name, label, rows=None):
    text = "\n".join((EXAMPLES / name).read_text().splitlines()[:rows])
    return api.call("POST /v1/datasets", 201, data=text, params={"label": label}).json()["id"]


def ids(api, what):
    return [item["id"] for item in api.get(f"/v1/{what}")["items"]]


def test_saved_work_is_named_stays_current_and_is_never_preselected(anyone, api):
    healthy = upload(api, "healthy.csv", "school.csv", 361)
    weight = api.run("standard", dataset=healthy, measure="weight")["id"]
    page = anyone.enter().page
    anyone.press("school.csv")
    expect(page.locator("#kinds [value=predictions]")).to_be_disabled()
    expect(page.locator("#kinds :checked")).to_have_count(0)
    anyone.choose("screenings")
    expect(anyone.option("Standard")).to_have_value("healthy")
    offered = anyone.option("Standard").locator(f"[value={weight}]")
    expect(offered).to_have_text(re.compile("school.csv.*weight.*360 rows"))
    anyone.option("Standard").select_option(weight)
    expect(anyone.option("Measure")).to_be_hidden()
    anyone.run()
    expect(anyone.report.locator("body")).to_contain_text("weight")
    expect(page.locator("#job-facts")).to_contain_text("Standard: school.csv")

    anyone.choose("model")
    anyone.option("Model").select_option("lme")
    model = anyone.submit().job
    anyone.choose("predictions")
    expect(anyone.option("Model (required)").locator(f"[value={model}]")).to_have_count(1)
    expect(anyone.option("Model (required)")).to_have_value("")
    anyone.is_accessible()


def test_an_upload_is_erased_with_its_jobs_by_default(anyone, api):
    dataset, other = (upload(api, "cohort.csv", label, 9) for label in ("a.csv", "b.csv"))
    job, spared = (api.run("z-scores", dataset=one)["id"] for one in (dataset, other))
    page = anyone.enter().page
    expect(page.locator(f"[data-id={dataset}] [data-id={job}]")).to_be_visible()
    anyone.press("Erase a.csv")
    expect(page.get_by_label("Erase its 1 analysis too")).to_be_checked()
    anyone.is_accessible()
    anyone.confirm("Erase")
    expect(page.locator(f"[data-id={dataset}]")).to_have_count(0)
    assert (ids(api, "datasets"), ids(api, "jobs")) == ([other], [spared])

    anyone.press("Erase b.csv")
    page.get_by_label("Erase its 1 analysis too").uncheck()
    anyone.confirm("Erase")
    left = page.locator("#uploads > li", has_text="Analyses without an upload")
    expect(left.locator(f"[data-id={spared}]")).to_be_visible()


def test_reading_again_asks_before_it_erases_and_strands_no_job(anyone, api):
    page = anyone.enter().page
    anyone.press("Bone density")
    anyone.choose("z-scores")
    anyone.submit()
    [first] = ids(api, "datasets")
    anyone.column("fat_percent").select_option("ignore")
    expect(page.locator("#run")).to_be_hidden()
    expect(page.get_by_label("Erase the earlier reading and its 1 analysis")).to_be_checked()
    with page.expect_response(lambda answer: answer.status == 204):
        page.get_by_role("button", name="Read again").dblclick()
    [second] = ids(api, "datasets")
    assert second != first
    assert ids(api, "jobs") == []

    anyone.column("spine_bmd").select_option("ignore")
    page.get_by_label("Erase the earlier reading").uncheck()
    anyone.press("Read again")
    expect(page.locator("#run")).to_be_visible()
    assert second in ids(api, "datasets")


def test_a_double_click_makes_one_job(anyone, api):
    page = anyone.enter().page
    anyone.press("Rare disorders")
    anyone.choose("z-scores")
    page.locator("#run").dblclick(delay=150)
    anyone.has_report()
    assert len(ids(api, "jobs")) == 1


def test_a_result_opens_under_its_own_upload(anyone, api):
    job = api.run("z-scores", dataset=upload(api, "cohort.csv", "first.csv", 9))["id"]
    page = anyone.enter().page
    anyone.press("Bone density")
    anyone.has_read("bone.csv (simulated): 900 rows")
    page.locator(f"[data-id={job}]").get_by_role("link").click()
    anyone.has_report()
    anyone.has_read("first.csv: 8 rows")


def test_charts_are_published_compared_restored_and_retired(anyone, api):
    options = {"group_by": "gene", "measures": ["height"]}
    first, second = (
        api.run("chart", dataset=upload(api, "cohort.csv", "registry.csv", rows), **options)["id"]
        for rows in (130, None)
    )
    page = anyone.enter(first).page

    def publish(note):
        page.get_by_text("Publish under a name").click()
        page.locator("#publishing").get_by_label("Name", exact=True).fill("genes")
        page.locator("#publishing").get_by_label("Note").fill(note)
        expect(page.get_by_label("Hide small changes")).to_be_checked()
        page.get_by_label("Hide small changes").uncheck()
        with page.expect_request(lambda request: request.method == "PUT") as sent:
            anyone.press("Publish")
        assert sent.value.post_data_json["hide_small_changes"] is False

    publish("January")
    expect(page.locator("#versions")).to_contain_text("January")
    page.goto(f"{anyone.url}/#{second}")
    publish("February")
    anyone.confirm("Add a version")
    anyone.was_refused(428)
    expect(page.locator("#changes")).to_contain_text("From version 1 to version 2")
    expect(page.locator("#changes")).to_contain_text("GENE2 · Height")
    expect(page.locator("#reference-curves .scatterlayer")).to_be_visible()
    anyone.is_accessible()

    anyone.press("Make current, version 1")
    anyone.confirm("Go back")
    anyone.press("Retire, version 2")
    anyone.confirm("Retire")
    expect(page.locator("#versions")).to_contain_text("Retired")
    statuses = [one["status"] for one in api.get("/v1/references/genes/versions")["items"]]
    assert statuses == ["superseded", "retired", "current"]


def test_an_lms_table_is_uploaded_once_its_questions_are_answered(anyone, api):
    table = "Sex,Age (years),L,M,S\n1,2,1,87,0.04\n1,10,1,138,0.045\n2,2,1,86,0.04\n2,10,1,137,0.05"
    page = anyone.enter("references").page
    form = page.locator("#table-upload")
    file = {"name": "table.csv", "mimeType": "text/csv", "buffer": table.encode()}
    form.get_by_label("File", exact=True).set_input_files(file)
    form.get_by_label("Name", exact=True).fill("clinic")
    anyone.press("Upload the table")
    questions = form.locator("[data-field=question] select")
    expect(questions).to_have_count(3)
    anyone.was_refused(422)
    for question, answer in zip(questions.all(), ["height", "male", "female"], strict=True):
        question.select_option(answer)
    anyone.press("Upload the table")
    expect(page.locator("#reference-curves .scatterlayer")).to_be_visible()
    query = {"sex": "male", "z": 0, "ages_years": 10}
    curves = api.call("GET /v1/references/clinic/centiles", params=query).json()["curves"]
    assert curves[0]["value"] == [138]
