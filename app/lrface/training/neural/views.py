"""What a student sees of a face: the same face, as some camera would have caught it and a detector placed it.

This is `vision.camera` for a batch. It has no VP8, so video frames are JPEG at the video's quality. Its one
resampling kernel is separable, so motion runs along an axis, and narrower kernels stand for the cruder resamplers.
It draws the whole source at its own resolution, whatever the camera's `shift_px` and `scene_resolution`.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from lrface.training.neural import jpeg, poses
from lrface.training.neural.blends import REACH, SIZE, FaceBatch
from lrface.training.neural.networks import INPUT
from lrface.training.neural.tensors import PER_CHANNEL, PER_IMAGE, BatchRng, as_pixels, enlarged, sampled, ticks
from lrface.vision.camera import GREY_WEIGHTS
from lrface.vision.camera_parameters import SURVEILLANCE_CAMERA, CameraParameters, Lighting
from lrface.vision.face import SIDE

_SENSOR = 64  # room for a face of INPUT px
_JPEG_BLOCK = 8
# A clean view is an aligned crop that was shrunk, and perhaps relit. Some are then misplaced.
_CLEAN_SHARE, _MISPLACED_CLEAN_SHARE = 0.24, 0.3
_MIRRORED_SHARE, _TURNED_SHARE, _BACKLIT_SHARE, _NODDING_SHARE = 0.5, 0.1, 0.04, 0.15
_NOD_SIGMA_PX = 5
# Keys' cubic kernel: its parameter as Pillow has it, and its widths for the other resamplers, in sensor pixels.
_RINGING, _AREA_WIDTH, _ALIASED_WIDTH = -0.5, 0.85, 0.55
_WIDTH_A_SIGMA = 2.2  # a kernel widened by this much blurs about as a Gaussian of one pixel does


class _Placement(NamedTuple):
    """Where each crop lies on its face, in sides of the face. Every field is N x 1 x 1."""

    x: Tensor
    y: Tensor
    zoom: Tensor
    turn: Tensor

    def grid(self, side: int) -> tuple[Tensor, Tensor]:
        axis = ticks(side, 0.5, self.x.device)
        cosine, sine = self.zoom * self.turn.cos(), self.zoom * self.turn.sin()
        return self.x + axis * cosine - axis[:, None] * sine, self.y + axis * sine + axis[:, None] * cosine


class Views(NamedTuple):
    crops: Tensor
    sizes_px: Tensor
    same_pose: Tensor  # neither mirrored nor turned


class Sizes(NamedTuple):
    """Of the faces in the views. A share is sharp, at the network's full size; the rest are triangular in the log."""

    sharp_share: float
    least_px: float = 10
    usual_px: float = 15.5
    most_px: float = 46

    def drawn(self, rng: BatchRng) -> Tensor:
        least, usual, most = map(math.log, (self.least_px, self.usual_px, self.most_px))
        first, second = rng.uniform(0, 1), rng.uniform(0, 1)
        triangular = first.minimum(second) * (most - usual) + first.maximum(second) * (usual - least) + least
        return triangular.exp().masked_fill(rng.chance(self.sharp_share), INPUT)


_MOSTLY_SMALL = Sizes(sharp_share=0.15)


class _Framing(NamedTuple):
    """How each face lies on the sensor. Every field is N x 1 x 1."""

    clean: Tensor
    size_px: Tensor
    tilt: Tensor
    x: Tensor
    y: Tensor


def views(faces: FaceBatch, camera: CameraParameters = SURVEILLANCE_CAMERA, sizes: Sizes = _MOSTLY_SMALL) -> Views:
    rng = BatchRng(len(faces.points), faces.points.device)
    images, turned = _staged(faces, rng)
    mirrored = rng.chance(_MIRRORED_SHARE)
    framing = _framing(rng, camera, sizes)
    scenes = _posed(images, mirrored, framing, rng, camera)
    frames = _developed(_sensed(scenes, framing, rng, camera), framing.clean, rng, camera)
    frames, placement = _encoded(frames, framing.clean, rng, camera), _placement(framing, rng, camera)
    x, y = placement.grid(INPUT)
    crops = as_pixels(sampled(frames, framing.x + framing.size_px * x, framing.y + framing.size_px * y, _SENSOR / 2))
    return Views(crops, framing.size_px.flatten(), ~(mirrored.flatten() | turned))


def _staged(faces: FaceBatch, rng: BatchRng) -> tuple[Tensor, Tensor]:
    """The images, with some backlit and some turned, and a mask of the turned."""
    images, points = faces.images.clone(), faces.points
    rows = rng.rows(_BACKLIT_SHARE)
    images[rows] = poses.backlit(FaceBatch(images[rows], points[rows]), REACH).images
    rows = rng.rows(_TURNED_SHARE)
    images[rows] = poses.turned(FaceBatch(images[rows], points[rows]), REACH).images
    return images, torch.zeros(rng.count, dtype=torch.bool, device=rng.device).index_fill_(0, rows, True)


def _framing(rng: BatchRng, camera: CameraParameters, sizes: Sizes) -> _Framing:
    """A clean view fills whole pixels. Any other lies anywhere on the sensor's pixels and on JPEG's blocks."""
    clean, size = rng.chance(_CLEAN_SHARE), sizes.drawn(rng)
    size = torch.where(clean, size.round(), size)
    room = ((_SENSOR - size) / 2 - 1).clamp(max=_JPEG_BLOCK)
    x, y = (torch.where(clean, size % 2 / 2, rng.uniform(-1, 1) * room) for _ in "xy")
    return _Framing(clean, size, rng.normal(camera.tilt_sigma) * ~clean, x, y)


def _posed(images: Tensor, mirrored: Tensor, framing: _Framing, rng: BatchRng, camera: CameraParameters) -> Tensor:
    """Mirrored and tilted, and now and then nodding or squeezed."""
    squeeze = (rng.normal(camera.squeeze_sigma) * (rng.chance(camera.squeezed_share) & ~framing.clean)).exp()
    nod = rng.normal(_NOD_SIGMA_PX) * (rng.chance(_NODDING_SHARE) & ~framing.clean)
    axis = ticks(SIZE, REACH, rng.device)
    across, down = axis, axis[:, None]
    cosine, sine = framing.tilt.cos(), framing.tilt.sin()
    x = (across * cosine - down * sine) * (squeeze * torch.where(mirrored, -1, 1))
    y = (across * sine + down * cosine) / squeeze + nod * poses.nod_profile(across, down)
    return sampled(images, x, y, REACH, "bilinear")


def _sensed(scenes: Tensor, framing: _Framing, rng: BatchRng, camera: CameraParameters) -> Tensor:
    """Shrink each scene through its lens and onto the sensor, one axis at a time."""
    margin = torch.where(rng.chance(camera.tight_share), rng.uniform(*camera.tight_margin), rng.uniform(*camera.margin))
    edge = SIDE * (0.5 + margin * ~framing.clean)
    across, down = (
        _shrinker(centre, SIDE / framing.size_px, width.masked_fill(framing.clean, 1), edge)
        for centre, width in zip((framing.x, framing.y), _kernel_widths(framing.size_px, rng, camera), strict=True)
    )
    narrowed = (scenes.flatten(1, 2) @ across.mT).view(-1, 3, SIZE, _SENSOR)
    return down[:, None] @ narrowed


def _kernel_widths(size_px: Tensor, rng: BatchRng, camera: CameraParameters) -> tuple[Tensor, Tensor]:
    """Across and down, in sensor pixels. Widths add as variances do."""
    aliased, area = rng.one_of(camera.aliased_share, camera.area_share)
    resampler = torch.ones_like(size_px).masked_fill(aliased, _ALIASED_WIDTH).masked_fill(area, _AREA_WIDTH)
    defocused, moving = rng.one_of(camera.defocus_share, camera.motion_share)
    still = resampler.hypot(_WIDTH_A_SIGMA * rng.uniform(*camera.defocus_px) * defocused)
    reach = rng.uniform(*camera.motion_px) * (size_px / camera.motion_grows_from_px).clamp(min=1) * moving
    streaked = still.hypot(_WIDTH_A_SIGMA * reach / math.sqrt(3))  # the sigma of an even streak
    sideways = rng.chance(0.5)
    return torch.where(sideways, streaked, still), torch.where(sideways, still, streaked)


def _shrinker(centre: Tensor, step: Tensor, width: Tensor, edge: Tensor) -> Tensor:
    """N x sensor x source weights. A sensor pixel spans `step` of the source; past `edge`, the last one repeats."""
    source, sensor = ticks(SIZE, REACH, step.device), ticks(_SENSOR, _SENSOR / 2, step.device)[:, None]
    seen = ((sensor - centre) * step).clamp(step / 2 - edge, edge - step / 2).clamp(1 - REACH, REACH - 1)
    gaps = (seen - source).div_(step * width).abs_().clamp_(max=2)
    near = ((_RINGING + 2) * gaps - _RINGING - 3) * gaps * gaps + 1
    far = _RINGING * (gaps - 1) * (gaps - 2) ** 2
    weights = torch.where(gaps < 1, near, far) * (source.abs() < edge)
    return weights / weights.sum(dim=2, keepdim=True)


def _developed(frames: Tensor, clean: Tensor, rng: BatchRng, camera: CameraParameters) -> Tensor:
    """Noise, light and loss of colour, in whole levels."""
    noise = rng.uniform(*camera.noise_levels) * (rng.chance(camera.noise_share) & ~clean)
    frames.addcmul_(torch.randn_like(frames), noise[:, None])
    rows = rng.rows(camera.relit_share)
    frames[rows] = _relit(frames[rows], camera.lighting)
    grey = rng.chance(camera.grey_share) & ~clean
    return torch.where(grey[:, None], _grey(frames, GREY_WEIGHTS), frames).round_().clamp_(0, 255)


def _grey(frames: Tensor, weights: tuple[float, float, float]) -> Tensor:
    return (frames * frames.new_tensor(weights)[:, None, None]).sum(dim=1, keepdim=True)


def _relit(frames: Tensor, lighting: Lighting) -> Tensor:
    rng, cells = BatchRng(len(frames), frames.device), lighting.side_light_cells
    logs = rng.normal(lighting.side_light_sigma * rng.chance(lighting.side_light_share, PER_IMAGE), (1, cells, cells))
    light = enlarged((logs - logs[..., cells // 2, cells // 2, None, None]).exp(), _SENSOR)
    frames = (frames * light / 255).clamp(0, 1) ** rng.normal(lighting.gamma_sigma, PER_IMAGE).exp()
    frames = frames * rng.normal(lighting.cast_sigma, PER_CHANNEL).exp() + rng.uniform(*lighting.black_level, PER_IMAGE)
    frames = (frames * rng.uniform(*lighting.exposure, PER_IMAGE).exp()).clamp_(0, 1)

    infrared, grey, resaturated = rng.one_of(lighting.infrared_share, lighting.grey_share, lighting.resaturated_share)
    saturation = torch.where(resaturated, rng.uniform(*lighting.saturation), 1).masked_fill(infrared | grey, 0)
    colourless = torch.where(infrared[:, None], _grey(frames, lighting.infrared_weights), _grey(frames, GREY_WEIGHTS))
    return 255 * colourless.lerp(frames, saturation[:, None])


def _encoded(frames: Tensor, clean: Tensor, rng: BatchRng, camera: CameraParameters) -> Tensor:
    lossless, video, poor = rng.one_of(camera.lossless_share, camera.video_share, camera.poor_jpeg_share)
    quality = torch.where(poor, rng.uniform(*camera.poor_jpeg_quality), rng.uniform(*camera.jpeg_quality))
    quality = torch.where(video, rng.uniform(*camera.video_quality), quality)
    return torch.where((clean | lossless)[:, None], frames, jpeg.compressed(frames, quality.round().long()))


def _placement(framing: _Framing, rng: BatchRng, camera: CameraParameters) -> _Placement:
    """As a detector would place the crop: the smaller the face, the looser."""
    error = (camera.placement_error + camera.placement_error_px / framing.size_px) * rng.uniform(*camera.looseness)
    error *= ~framing.clean | rng.chance(_MISPLACED_CLEAN_SHARE)
    zoom = rng.normal(camera.zoom_error_ratio * error).exp()
    turn = rng.normal(camera.zoom_error_ratio * error) - framing.tilt
    return _Placement(rng.normal(error), rng.normal(error), zoom, turn)
