import csv
import io
import json
from contextlib import closing
from fractions import Fraction
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lrface.recognition import shipped
from lrface.recognition.calibration import chance_of
from lrface.recognition.gallery import FixedGallery
from lrface.recognition.recogniser import Recogniser
from lrface.schemas.faces import Box
from lrface.services import enrolling
from lrface.services.context import Context
from lrface.services.deciding import Judge
from lrface.services.locating import find_faces
from lrface.services.switching import switch
from lrface.services.tracks import Tracker, read_clip
from lrface.services.tracks_evidence import BEST_FRAMES, Evidence, share_of_last_look, share_of_look
from lrface.services.tracks_path import MAX_STEPS, extend_path
from lrface.settings import Settings
from lrface.vision.decode import Upload
from lrface.vision.framing import Corrected, Framing
from tests.support.clips import clip_of, empty, encoded_clip, frames_of, pictures, walk
from tests.support.faces import PEOPLE, encoded, photo, picture

ADA, BOB, STRANGER = PEOPLE[2], PEOPLE[1], PEOPLE[12]


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    with closing(Context.open(Settings(data_dir=tmp_path_factory.mktemp("clips"), database_url=None))) as opened:
        switch(opened)
        for person in PEOPLE[:6]:
            photos = [Upload("photo.png", photo(person, number)) for number in range(3)]
            enrolling.enrol(opened, enrolling.Enrolment(person, "default"), photos)
        yield opened


@pytest.fixture(scope="module")
def serving(context):
    return context.gallery.current()


def tracks_in(serving, clip, **options):
    ended = read_clip(serving, serving.judge("default"), io.BytesIO(clip), **options)
    return sorted((event.track for event in ended), key=lambda track: (track.start, track.path[0].box.x))


def names(tracks):
    return [track.match and track.match.subject for track in tracks]


def test_each_face_is_one_track_and_only_the_enrolled_are_named(serving):
    clip = clip_of(walk(ADA, (20, 20), (260, 20)), walk(STRANGER, (260, 110), (20, 110)))
    ada, stranger = tracks_in(serving, clip)
    assert names([ada, stranger]) == [ADA, None]
    assert (ada.start, ada.end, stranger.reason) == (0, 1.9, "weak_evidence")


def test_a_small_face_that_walks_across_the_view_at_five_frames_a_second_is_one_track(serving):
    (track,) = tracks_in(serving, clip_of(walk(ADA, (10, 60), (290, 60), 20, frames=12), rate=5))
    assert len(track.path) == 12


def test_crossing_faces_keep_their_tracks(serving):
    ada, bob = tracks_in(serving, clip_of(walk(ADA, (20, 60), (260, 60)), walk(BOB, (260, 62), (20, 62))))
    assert names([ada, bob]) == [ADA, BOB]
    assert ada.path[-1].box.x > 240 > 40 > bob.path[-1].box.x


def test_faces_that_meet_and_turn_back_keep_their_tracks(serving):
    ada = walk(ADA, (40, 60), (140, 60), frames=10) + walk(ADA, (140, 60), (40, 60), frames=10)
    bob = walk(BOB, (240, 60), (140, 60), frames=10) + walk(BOB, (140, 60), (240, 60), frames=10)
    ada, bob = tracks_in(serving, clip_of(ada, bob))
    assert names([ada, bob]) == [ADA, BOB]
    assert ada.path[-1].box.x < 60 < 220 < bob.path[-1].box.x


@pytest.mark.parametrize(("hidden", "tracks"), [(8, 1), (25, 2)])
def test_a_track_outlasts_a_short_occlusion(serving, hidden, tracks):
    steps = walk(ADA, frames=40)
    steps[8 : 8 + hidden] = [None] * hidden
    assert names(tracks_in(serving, clip_of(steps))) == [ADA] * tracks


@pytest.mark.parametrize("height", [20, 40])
def test_a_cut_to_somebody_else_in_the_same_place_starts_a_new_track(serving, height):
    steps = [step for person in (ADA, STRANGER, BOB) for step in walk(person, (90, 60), (96, 60), height, frames=8)]
    tracks = tracks_in(serving, clip_of(steps))
    assert names(tracks) == [ADA, None, BOB]
    assert all(earlier.end < later.start for earlier, later in pairwise(tracks))


def test_a_track_leads_to_a_face_that_has_become_too_small_to_detect(serving):
    steps = [(ADA, 3, 100 + number, 60, max(8, 20 - number)) for number in range(18)]
    frames = frames_of(clip := clip_of(steps))
    assert not any(serving.detector.find(frame.pixels()) for frame in frames[-3:])
    (track,) = tracks_in(serving, clip)
    assert track.end == 1.7
    assert abs(track.path[-1].box.x - steps[-1][2]) <= 3


def test_of_two_faces_in_view_together_the_better_gets_the_name(serving):
    poorer, better = walk(ADA, (20, 20), (40, 20), 18, frames=6), walk(ADA, (60, 100), (260, 100), 60, frames=35)
    tracks = tracks_in(serving, clip_of(poorer, better))
    assert [track.reason for track in tracks] == ["already_named", None]


def test_framing_finds_the_face_and_boxes_stay_in_the_pixels_as_sent(serving):
    upright = pictures(walk(ADA, (40, 100), (60, 100), frames=6))
    lying = encoded_clip([image.rotate(90, expand=True) for image in upright])
    (track,) = tracks_in(serving, lying, framing=Framing(90))
    assert (names([track]), track.path[0].box.x, track.path[0].box.y) == (
        [ADA],
        pytest.approx(105, abs=8),
        pytest.approx(246, abs=8),
    )

    def squeeze(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    (track,) = tracks_in(serving, encoded_clip([image.resize((160, 180)) for image in upright], prepare=squeeze))
    assert names([track]) == [ADA]
    assert track.path[0].box.height == pytest.approx(2 * track.path[0].box.width, abs=2)


def test_a_stranger_in_one_frame_of_a_time_lapse_is_reported(serving):
    tracks = tracks_in(serving, encoded_clip(pictures([(STRANGER, 3, 50, 50, 60), None]), times=[0, 5]))
    assert names(tracks) == [None]


def test_a_face_that_has_not_moved_is_found_again_after_a_pause_in_the_frames(serving):
    tracks = tracks_in(serving, encoded_clip(pictures([(ADA, 3, 50, 50, 60)]) * 2, times=[0, 5]))
    assert [track.start for track in tracks] == [0, 5]


def fed(tracker, serving, images, judge=None, since=0):
    """Each event, with the time at which it came."""
    judge = judge or serving.judge("default")
    return [
        (since + frame.time, event)
        for frame in frames_of(encoded_clip(images))
        for event in tracker.feed(since + frame.time, frame, serving.detector, judge)
    ]


def test_a_name_goes_out_once_and_long_before_the_track_ends(serving):
    (named_at, named), (ended_at, ended) = fed(Tracker(), serving, pictures(walk(ADA, frames=30)) + empty(25))
    assert (named.kind, ended.kind, named.track.id) == ("named", "ended", ended.track.id)
    assert names([named.track, ended.track]) == [ADA, ADA]
    assert named_at < 1 < ended.track.end == 2.9 < ended_at
    assert len(ended.best) == BEST_FRAMES
    assert max(max(seen.face.pixels.shape) for seen in ended.best) < 100


def test_faces_outside_the_zone_are_ignored(serving):
    images = pictures(walk(ADA, (20, 20), (260, 20)), walk(BOB, (20, 120), (260, 120))) + empty(25)
    events = fed(Tracker(zone=[(0, 0.5), (1, 0.5), (1, 1), (0, 1)]), serving, images)
    assert names([event.track for _, event in events]) == [BOB, BOB]


def test_a_still_scene_is_hardly_analysed_and_a_face_in_it_stays_one_track(serving):
    tracker = Tracker()
    assert fed(tracker, serving, empty(50)) == []
    assert tracker.analysed == 1
    fed(tracker, serving, pictures([(ADA, 3, 50, 50, 40)]) * 100, since=5)
    (ended,) = tracker.finish(serving.judge("default"))
    assert (ended.track.start, ended.track.end) == (5, 14.9)
    assert tracker.analysed < 16


def test_a_tiny_face_that_comes_between_fine_searches_of_a_large_frame_and_stays_still_is_found(serving):
    images = empty(2, (640, 360)) + pictures([(ADA, 3, 300, 200, 16)], size=(640, 360)) * 20
    fed(tracker := Tracker(), serving, images)
    (ended,) = tracker.finish(serving.judge("default"))
    assert ended.track.start < 0.5 < 2 < ended.track.end


def test_four_frames_of_a_large_face_are_enough(serving):
    images = pictures([(ADA, 3, 20 + 5 * step, 20, 112) for step in range(20)], size=(320, 180))
    fed(tracker := Tracker(early_names=False), serving, images)
    (ended,) = tracker.finish(serving.judge("default"))
    assert (len(ended.best), names([ended.track])) == (4, [ADA])


def test_a_track_goes_on_when_the_model_changes(serving):
    recogniser = Recogniser.of(shipped.model("starter-lcpcm"))
    faces = {person: [serving.detector.find(np.asarray(picture(person)))[0].face] for person in PEOPLE[:6]}
    photos = {person: recogniser.mapping.gallery(own) for person, own in faces.items()}
    other = Judge(recogniser, FixedGallery.of(photos, recogniser.mapping.parts), 0.01)
    images = pictures(walk(ADA))
    ((_, named),) = fed(tracker := Tracker(), serving, images[:10])
    assert fed(tracker, serving, images[10:], other, since=1) == []
    (ended,) = tracker.finish(other)
    assert (ended.track.id, names([ended.track])) == (named.track.id, [ADA])
    faces = [seen.face for seen in ended.best]
    assert np.allclose([seen.vector for seen in ended.best], recogniser.probe(faces, True).vectors, atol=1e-4)


@given(st.integers(0, 3000))
def test_any_number_of_looks_shares_one_stranger_rate(looks):
    shares = [*map(share_of_look, range(1, looks + 1)), share_of_last_look(looks)]
    assert min(shares) > 0
    assert sum(shares) == pytest.approx(1)


def test_looking_again_does_not_compound_the_stranger_rate(serving):
    """Long tracks whose frames keep improving, which is what earns the most looks."""
    rate, rng, named, looks = 0.3, Random(0), [], []
    judge = serving.judge("default", rate)
    for stranger in PEOPLE[6:]:
        evidence, verdicts = Evidence(), []
        for second in range(12):
            image = pictures([(stranger, rng.randrange(5), 9, 9, 16 + second)], size=(48, 48))[0]
            for located in find_faces(Corrected(np.asarray(image)), serving.detector)[:1]:
                evidence.offer(second, located, 1.2**second)
                verdicts.append(evidence.early_look(second, judge, 1))
        verdicts.append(evidence.last_look(judge, 1))
        spent = [judge.recogniser.calibration.guard.chances(6) * chance_of(each.threshold) for each in verdicts]
        assert sum(spent) == pytest.approx(rate)
        looks.append(len(verdicts))
        named.append(any(verdict.name for verdict in verdicts))
    assert np.median(looks) == 13
    assert np.mean(named) <= rate


def test_a_path_stays_bounded_and_keeps_its_ends_and_turns():
    path = []
    for step in range(5 * MAX_STEPS):
        extend_path(path, step / 10, Box(x=abs(step - 1233), y=0, width=9, height=9))
    assert len(path) <= MAX_STEPS
    assert (path[0].time, path[-1].time) == (0, 499.9)
    assert min(step.box.x for step in path) <= 2


def test_the_command_says_who_appears_when_and_draws_it(enrolled, tmp_path):
    enrolled.client.rename(ADA, "=Zoë")
    (clips := tmp_path / "clips").mkdir()
    (clips / "door.mp4").write_bytes(
        clip_of(walk(ADA, (20, 20)), [None] * 10 + walk(STRANGER, (20, 120), (90, 120), frames=10))
    )
    (clips / "nobody.MKV").write_bytes(encoded_clip(empty(2), "matroska"))
    (clips / "broken.mp4").write_bytes(b"no video")
    done = enrolled.command("identify", clips, "-f", "csv", "--annotate", tmp_path, check=False)
    assert (done.returncode, done.stderr.count("broken.mp4: ")) == (1, 1)
    rows = [(row["start"], row["end"], row["match"], row["reason"]) for row in csv.DictReader(io.StringIO(done.stdout))]
    assert rows == [("0.0", "1.9", "'=Zoë", ""), ("1.0", "1.9", "", "weak_evidence"), ("", "", "", "no_face")]
    copy = frames_of((tmp_path / "door-faces.mp4").read_bytes())
    assert [frame.time for frame in copy] == pytest.approx([number / 10 for number in range(20)])
    amber = [(np.abs(frame.pixels() - np.array([0xB4, 0x53, 0x09])).max(axis=2) < 40).sum() for frame in copy]
    assert max(amber[:10]) == 0 < min(amber[10:])


def test_an_animated_gif_is_a_clip_unless_it_comes_with_photos(enrolled, tmp_path):
    first, *rest = pictures(walk(ADA, end=(60, 60), frames=4))
    (gif := tmp_path / "walk.gif").write_bytes(encoded(first, "GIF", save_all=True, append_images=rest, duration=100))
    (still := tmp_path / "bob.png").write_bytes(photo(BOB, 3))
    (clip,) = json.loads(enrolled.command("identify", gif, "-f", "json").stdout)
    assert [(track["match"]["subject"], track["end"]) for track in clip["tracks"]] == [(ADA, 0.3)]
    photos = json.loads(enrolled.command("identify", gif, still, "-f", "json").stdout)
    assert [each["faces"][0]["match"]["subject"] for each in photos] == [ADA, BOB]


def test_the_demo_follows_its_walkers(running, tmp_path):
    table = running.command("demo", "--save", tmp_path).stdout.partition("\nfrom")[2]
    assert [line.split()[4] for line in table.splitlines()[1:]] == [*PEOPLE[7:9], "unknown", PEOPLE[9]]
    assert len(frames_of((tmp_path / "door.mp4").read_bytes())) > 100
