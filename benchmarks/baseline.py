"""What an integrator would build: YuNet, EdgeFace-XS and a NumPy cosine search behind plain FastAPI routes.

Small images are enlarged first, frames are fused by their mean, and a fixed cosine decides. In a clip, every frame is
searched, and a face continues the track whose box is nearest. Replies are shaped as lrface's are, so that one scorer
reads both.
"""

import os
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import av
import cv2
import numpy as np
import onnxruntime
from fastapi import FastAPI, Form, HTTPException, UploadFile

from lrface.arrays import Array
from lrface.vision.face import TEMPLATE

_POINTS = np.column_stack([TEMPLATE.real, TEMPLATE.imag])
_ENLARGED_TO, _PORTRAIT_SIDE = 96, 640
_DIMENSION, _MOST_PEOPLE, _LEAST_COSINE = 512, 5000, 0.4
_LOST_SECONDS = 1


class Found(NamedTuple):
    crop: Array
    centre: complex
    side: float

    @property
    def box(self) -> dict[str, float]:
        corner = self.centre - complex(self.side, self.side) / 2
        return {"x": corner.real, "y": corner.imag, "width": self.side, "height": self.side}


@dataclass
class Track:
    steps: list[tuple[float, Found]] = field(default_factory=list)
    vectors: list[Array] = field(default_factory=list)


def _session(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["BASELINE_THREADS"])
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options)


class Pipeline:
    def __init__(self, models: Path) -> None:
        self.detector = _session(models / "yunet_n_dynamic.onnx")
        self.network = _session(models / "edgeface_xs.onnx")

    def faces(self, image: Array, scale: float) -> list[Found]:
        resized = image if scale == 1 else cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        padded = cv2.copyMakeBorder(resized, 0, -resized.shape[0] % 32, 0, -resized.shape[1] % 32, cv2.BORDER_CONSTANT)
        names = [output.name for output in self.detector.get_outputs()]
        outputs = dict(zip(names, self.detector.run(None, {"input": cv2.dnn.blobFromImage(padded)}), strict=True))
        found = []
        for stride in (8, 16, 32):
            scores = np.sqrt(outputs[f"cls_{stride}"].ravel() * outputs[f"obj_{stride}"].ravel())
            for cell in np.flatnonzero(scores > 0.6):
                corner = divmod(cell, padded.shape[1] // stride)[::-1]
                points = (outputs[f"kps_{stride}"][0, cell].reshape(5, 2) + corner) * stride / scale
                side = 2 * np.ptp(points, axis=0).max()
                found.append(([*(points.mean(axis=0) - side / 2), side, side], float(scores[cell]), points))
        kept = cv2.dnn.NMSBoxes([box for box, _, _ in found], [score for _, score, _ in found], 0.6, 0.3)
        return [
            Found(_aligned(image, points), complex(*points.mean(axis=0)), float(box[2]))
            for box, _, points in sorted((found[row] for row in kept), key=lambda each: -each[0][2])
        ]

    def embed(self, faces: list[Found]) -> Array:
        if not faces:
            return np.empty((0, _DIMENSION), np.float32)
        crops = cv2.dnn.blobFromImages([face.crop for face in faces], swapRB=True)
        vectors = self.network.run(None, {"data": crops})[0]
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def tracks(self, clip: UploadFile) -> list[Track]:
        tracks: list[Track] = []
        with av.open(clip.file, "r") as container:
            container.streams.video[0].codec_context.thread_type = "AUTO"
            for frame in container.decode(video=0):
                faces, time = self.faces(frame.to_ndarray(format="bgr24"), 1), frame.time or 0
                for face, vector in zip(faces, self.embed(faces), strict=True):
                    if not (track := _nearest(tracks, time, face)):
                        tracks.append(track := Track())
                    track.steps.append((time, face))
                    track.vectors.append(vector)
        return tracks


def _nearest(tracks: list[Track], time: float, face: Found) -> Track | None:
    def distance(track: Track) -> float:
        return abs(track.steps[-1][1].centre - face.centre)

    near = (each for each in tracks if 0 < time - each.steps[-1][0] < _LOST_SECONDS and distance(each) < face.side)
    return min(near, key=distance, default=None)


def _aligned(image: Array, points: Array) -> Array:
    return cv2.warpAffine(image, cv2.estimateAffinePartial2D(points, _POINTS, method=cv2.LMEDS)[0], (112, 112))


def _whole(image: Array) -> Found:
    height, width = image.shape[:2]
    return Found(cv2.resize(image, (112, 112), interpolation=cv2.INTER_CUBIC), complex(width, height) / 2, width)


def _mean(vectors: list[Array]) -> Array:
    mean = np.mean(vectors, axis=0)
    return np.asarray(mean / np.linalg.norm(mean))


def _decode(upload: UploadFile) -> Array:
    return np.asarray(cv2.imdecode(np.frombuffer(upload.file.read(), np.uint8), cv2.IMREAD_COLOR))


def create_app() -> FastAPI:
    app, pipeline, lock = FastAPI(), Pipeline(Path(os.environ["BASELINE_MODELS"])), threading.Lock()
    names: dict[str, list[str]] = defaultdict(list)
    galleries: dict[str, Array] = defaultdict(lambda: np.zeros((_MOST_PEOPLE, _DIMENSION), np.float32))

    def judged(vector: Array, collection: str) -> dict[str, Any]:
        enrolled = names[collection]
        scores = galleries[collection][: len(enrolled)] @ vector
        leads = [{"subject": enrolled[row], "score": float(scores[row])} for row in np.argsort(-scores)[:5]]
        return {"match": leads[0] if scores.max(initial=0) >= _LEAST_COSINE else None, "candidates": leads}

    @app.get("/health")
    @app.post("/nothing")
    async def nothing(images: list[UploadFile] | None = None) -> dict[str, Any]:
        return {}

    @app.post("/enroll")
    def enroll(
        subject: Annotated[str, Form()], images: list[UploadFile], collection: Annotated[str, Form()] = "default"
    ) -> dict[str, Any]:
        image = _decode(images[0])
        if not (faces := pipeline.faces(image, min(1, _PORTRAIT_SIDE / max(image.shape)))):
            raise HTTPException(422)
        (vector,) = pipeline.embed(faces[:1])
        with lock:
            galleries[collection][len(names[collection])] = vector
            names[collection].append(subject)
        return {"subject": subject}

    @app.post("/identify")
    def identify(
        images: list[UploadFile],
        aligned: Annotated[bool, Form()] = False,
        same_person: Annotated[bool, Form()] = False,
        collection: Annotated[str, Form()] = "default",
        enlarge: Annotated[float, Form()] = 1,
    ) -> dict[str, Any]:
        per_image = [
            [_whole(image)] if aligned else pipeline.faces(image, max(enlarge, _ENLARGED_TO / min(image.shape[:2])))
            for image in map(_decode, images)
        ]
        vectors = np.split(pipeline.embed(list(chain(*per_image))), np.cumsum([*map(len, per_image)])[:-1])
        results = [
            {"faces": [{"box": face.box, **judged(vector, collection)} for face, vector in zip(*image, strict=True)]}
            for image in zip(per_image, vectors, strict=True)
        ]
        reply: dict[str, Any] = {"results": results}
        if same_person and (largest := [own[0] for own in vectors if len(own)]):
            reply["fused"] = judged(_mean(largest), collection)
        return reply

    @app.post("/videos")
    def videos(video: UploadFile, collection: Annotated[str, Form()] = "default") -> dict[str, Any]:
        tracks = [
            {"path": [{"time": time, "box": face.box} for time, face in track.steps]}
            | judged(_mean(track.vectors), collection)
            for track in pipeline.tracks(video)
        ]
        return {"status": "succeeded", "tracks": tracks}

    return app
