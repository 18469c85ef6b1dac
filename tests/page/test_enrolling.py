from playwright.sync_api import expect

from lrface.cli import videos
from lrface.dataset_files import SUFFIXES, in_folder
from tests.page.steps import add_files, button, dialog, hold, keep, sign_in, switch_to
from tests.support.faces import PEOPLE, dataset, encoded, photo, scene, write_files

PHOTOS = "Photos to enrol"
SORT = """async (paths) => {
    const { chosen, isClip, isImage } = await import("./static/core/files.js");
    const items = chosen(paths.map((path) => new File([], path)));
    return [items.filter(isImage), items.filter(({ file }) => isClip(file))].map((own) => own.map(({ path }) => path));
}"""
DROP = """(zone, bytes) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], "IMG_2041.png"));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


def test_every_refused_photo_has_a_way_on(page, service):
    service.client.enroll("Ann", *(photo(PEOPLE[0], number) for number in range(3)))
    sign_in(page, service, "people")
    page.locator("#name").fill("Bob")
    pair = scene([(PEOPLE[5], 0, 60, 90, 120), (PEOPLE[1], 1, 400, 90, 112)])
    files = {"ann.png": photo(PEOPLE[0], 1), "bob.png": photo(PEOPLE[1]), 'a "pair".png': encoded(pair)}
    add_files(page, PHOTOS, files | {"room.png": encoded(scene([])), "notes.png": b"text"})
    report = page.locator("#uploads")
    expect(report).to_contain_text("Enrolled 1 photo of Bob in “default”. 4 photos were not enrolled")
    for advice in ("notes.png is not an image", "No clear face was found. Choose a sharp photo", "It looks like Ann"):
        expect(report).to_contain_text(advice)
    keep(page, "refusals")
    button(page, "Choose the face").click()
    expect(button(dialog(page).locator(".choices"), "Face 2")).to_be_visible()
    keep(page, "choose-face")
    button(dialog(page).locator(".choices"), "Face 2").click()
    expect(report).to_contain_text("Enrolled 2 photos of Bob")
    button(page, "Add to Ann").click()
    expect(report).to_contain_text("“default” already had 1 photo of Ann")

    page.locator("#name").fill("Ann's twin")
    add_files(page, PHOTOS, {"twin.png": photo(PEOPLE[0], 2)})
    button(page, "Enrol anyway").click()
    expect(page.locator("#people-count")).to_have_text("3 people")


def test_photos_without_a_name_wait_for_one_and_a_flat_folder_is_asked_about(page, service, tmp_path):
    sign_in(page, service, "people")
    page.locator(".drop").evaluate(DROP, list(photo(PEOPLE[0])))
    expect(dialog(page).get_by_label("Their name")).to_be_focused()
    page.keyboard.insert_text("Ann")
    page.keyboard.press("Enter")
    expect(page.locator("#people-count")).to_have_text("1 person")

    files = {"Bob.png": photo(PEOPLE[1]), "Bob (2).png": photo(PEOPLE[1], 1), "Cy.png": photo(PEOPLE[2])}
    page.locator("#folder").set_input_files(
        write_files(tmp_path / "staff", files | {"list.txt": b"", ".DS_Store": b""})
    )
    expect(dialog(page)).to_contain_text("1 person: staff")
    dialog(page).get_by_text("2 people: Bob, Cy").click()
    keep(page, "layouts")
    button(page, "Enrol in “default”").click()
    expect(page.locator("#people-count")).to_have_text("3 people")
    expect(page.locator("#uploads")).to_contain_text("Passed over, as no photos: staff/list.txt.")
    assert service.names() == ["Ann", "Bob", "Cy"]


def test_an_upload_keeps_its_collection_and_what_is_typed_meanwhile(page, service, tmp_path):
    sign_in(page, service, "people")
    release = hold(page, "**/enroll")
    page.locator("#folder").set_input_files(write_files(tmp_path / "staff", dataset(PEOPLE[:5], 1)))
    expect(page.locator("#uploads")).to_contain_text("0 of 5")
    switch_to(page, "north")
    page.locator("#name").fill("The next person")
    release()
    expect(page.locator("#uploads")).to_contain_text("Enrolled 5 photos of 5 people")
    expect(page.locator("#name")).to_have_value("The next person")
    assert [(each.name, each.subjects) for each in service.client.collections()] == [("default", 5)]


def test_a_failed_upload_can_be_tried_again_and_a_reload_is_owned_up_to(page, service):
    sign_in(page, service, "people")
    page.route("**/enroll", lambda route: route.abort())
    page.locator("#name").fill("Ann")
    add_files(page, PHOTOS, {"ann.png": photo(PEOPLE[0])})
    expect(page.locator("#uploads")).to_contain_text("does not answer")
    hold(page, "**/enroll")
    button(page, "Try again").click()
    expect(page.locator("#uploads")).to_contain_text("0 of 1")
    with page.expect_event("dialog") as warning:
        page.reload()
    assert warning.value.type == "beforeunload"
    expect(page.locator("#uploads")).to_contain_text("stopped an upload to “default” after 0 of 1 photo")


def test_the_page_sorts_files_as_the_command_line_does(page, service, tmp_path):
    clutter = ["@eaDir/1.jpg/SYNOPHOTO_THUMB_M.jpg", "$RECYCLE.BIN/1.jpg", "__MACOSX/1.jpg", ".1.jpg", "1.txt"]
    paths = [f"Ann/{name}" for name in (*clutter, *(f"1{each.upper()}" for each in SUFFIXES | videos.SUFFIXES))]
    page.goto(service.url)
    images, clips = page.evaluate(SORT, paths)
    folder = write_files(tmp_path, dict.fromkeys(paths, b""))
    assert set(images) == {str(entry.path) for entry in in_folder(folder)}
    assert set(clips) == {f"Ann/1{each.upper()}" for each in videos.SUFFIXES}
