"""What a student sees of a face: the same face, as some camera would have caught it and a finder placed it."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from lrface.deep import jpeg, poses
from lrface.deep.blends import REACH, SIZE, Heads
from lrface.deep.tensors import Dice, as_pixels, enlarged, sampled, ticks
from lrface.imaging.face import SIDE
from lrface.recognition.network import INPUT

_SENSOR = 64  # room for a face of INPUT px
_SIZES_PX, _SHARP_SHARE = (10, 15.5, 46), 0.15  # the least, the usual and the most; the share at full size
_CLEAN_SHARE, _RELIT_SHARE, _SKEWED_SHARE = 0.24, 0.22, 0.15
_TURNED_SHARE, _BACKLIT_SHARE = 0.1, 0.04
_GREY = (0.299, 0.587, 0.114)


class Views(NamedTuple):
    crops: Tensor
    sizes_px: Tensor
    same_pose: Tensor  # neither mirrored nor turned


def _sizes(dice: Dice) -> Tensor:
    least, usual, most = map(math.log, _SIZES_PX)
    first, second = dice.uniform(0, 1), dice.uniform(0, 1)
    triangular = first.minimum(second) * (most - usual) + first.maximum(second) * (usual - least) + least
    return triangular.exp().masked_fill(dice.chance(_SHARP_SHARE), INPUT)


def views(heads: Heads) -> Views:
    dice = Dice(len(heads.points), heads.points.device)
    images, changed = _staged(heads, dice)
    # A clean view is an aligned crop that was shrunk and no more.
    filmed = ~dice.chance(_CLEAN_SHARE)
    size = _sizes(dice)
    size = size.where(filmed, size.round())
    tilt = dice.normal(0.1) * filmed
    step = SIDE / size
    # Where the face's centre falls on the sensor, and so on JPEG's blocks.
    room = ((_SENSOR - size) / 2 - 1).clamp(max=8)
    centres = [(dice.uniform(-1, 1) * room).where(filmed, size % 2 / 2) for _ in "xy"]
    frames = _sensed(_posed(images, changed, tilt, filmed, dice), step, centres, filmed, dice)
    relit = dice.rows(_RELIT_SHARE)
    frames[relit] = _relit(frames[relit])
    noise = dice.uniform(1, 7) * (filmed & dice.chance(0.15))
    frames = frames.addcmul_(torch.randn_like(frames), noise[:, None]).round_().clamp_(0, 255)
    quality = dice.uniform(72, 97).where(dice.chance(0.88), dice.uniform(35, 72)).long()
    frames = jpeg.compressed(frames, quality).where((filmed & dice.chance(0.94))[:, None], frames)
    return Views(_placed(frames, size, centres, tilt, filmed, dice), size.flatten(), (changed == 0).flatten())


def _staged(heads: Heads, dice: Dice) -> tuple[Tensor, Tensor]:
    """Also 0 for each head left as it was, 1 for one to be mirrored and 2 for one only turned."""
    images, points = heads.images.clone(), heads.points
    changed = dice.chance(0.5).long()
    rows = dice.rows(_BACKLIT_SHARE)
    images[rows] = poses.backlit(Heads(images[rows], points[rows]), REACH).images
    rows = dice.rows(_TURNED_SHARE)
    images[rows] = poses.turned(Heads(images[rows], points[rows]), REACH).images
    changed[rows] = 2 - changed[rows]
    return images, changed


def _posed(images: Tensor, changed: Tensor, tilt: Tensor, filmed: Tensor, dice: Dice) -> Tensor:
    """Tilted, and now and then seen from above or squeezed by a wrong aspect ratio."""
    skewed = filmed & dice.chance(_SKEWED_SHARE)
    squeeze, nod = (dice.normal(0.06) * skewed).exp(), dice.normal(5) * skewed
    axis = ticks(SIZE, REACH, dice.device)
    across, down = axis * torch.where(changed == 1, -1, 1), axis[:, None]
    tilt = torch.where(changed == 1, -tilt, tilt)
    bulge = (-(axis**2 + (axis[:, None] - 15) ** 2) / 1500).exp() - 0.7
    x = across * (tilt.cos() * squeeze) - down * (tilt.sin() * squeeze)
    y = (across * (tilt.sin() / squeeze) + down * (tilt.cos() / squeeze)).addcmul_(bulge, nod)
    return sampled(images, x, y, REACH, "bilinear")


def _sensed(images: Tensor, step: Tensor, centres: list[Tensor], filmed: Tensor, dice: Dice) -> Tensor:
    """Shrink by `step` through a lens. Past the edge of the cut-out, its last pixels repeat."""
    source, sensor = ticks(SIZE, REACH, dice.device), ticks(_SENSOR, _SENSOR / 2, dice.device)[:, None]
    soft, crude = filmed & dice.chance(0.14), filmed & dice.chance(0.1)
    blur = dice.uniform(1.1, 2.2).where(soft, dice.uniform(0.55, 1).where(crude, 1))
    ringing = dice.uniform(-1.4, 0).where(filmed & dice.chance(0.25), -0.5)
    shrinkers = []
    for centre in centres:
        edge = dice.uniform(SIDE / 2, 1.6 * REACH).where(filmed, SIDE / 2)
        width = step * blur * (dice.normal(0.25) * soft).exp()
        gaps = ((sensor - centre) * step).clamp(step / 2 - edge, edge - step / 2).clamp(1 - REACH, REACH - 1) - source
        gaps = gaps.div_(width).abs_().clamp_(max=2)
        cubic = torch.where(
            gaps < 1, ((ringing + 2) * gaps - ringing - 3) * gaps * gaps + 1, ringing * (gaps - 1) * (gaps - 2) ** 2
        )
        cubic *= source.abs() < edge
        shrinkers.append(cubic / cubic.sum(dim=2, keepdim=True))
    narrowed = (images.flatten(1, 2) @ shrinkers[0].mT).view(-1, 3, SIZE, _SENSOR)
    return shrinkers[1][:, None] @ narrowed


def _relit(frames: Tensor) -> Tensor:
    """Side light, exposure, tone curve, colour cast, and now and then a grey or infrared look."""
    dice, each = Dice(len(frames), frames.device), (1, 1, 1)
    light = enlarged(dice.normal(0.3 * dice.chance(0.5, each), (1, 7, 7)), _SENSOR).exp()
    exposure = dice.uniform(-1.3, 0.5, each).exp()
    frames = (frames * light / 255).clamp(0, 1) ** dice.normal(0.3, each).exp()
    frames = (frames * dice.normal(0.1, (3, 1, 1)).exp() + dice.uniform(-0.05, 0.1, each)) * exposure
    look = dice.uniform(0, 1, each)
    red, green, blue = frames.clamp_(0, 1).split(1, dim=1)
    grey = torch.where(look > 0.95, 0.7 * red + 0.3 * green, _GREY[0] * red + _GREY[1] * green + _GREY[2] * blue)
    saturation = dice.uniform(0.4, 1.6, each).where(look > 0.55, 1) * (look < 0.8)
    return 255 * grey.lerp(frames, saturation)


def _placed(frames: Tensor, size: Tensor, centres: list[Tensor], tilt: Tensor, filmed: Tensor, dice: Dice) -> Tensor:
    """The crop as a finder would place it: the smaller the face, the looser."""
    slack = (0.008 + 0.2 / size) * dice.uniform(0.3, 1.4) * (filmed | dice.chance(0.3))
    zoom, turn = dice.normal(1.5 * slack).exp() * size, dice.normal(1.5 * slack) - tilt
    axis = ticks(INPUT, 0.5, dice.device)
    cosine, sine = zoom * turn.cos(), zoom * turn.sin()
    x = centres[0] + dice.normal(slack) * size + axis * cosine - axis[:, None] * sine
    y = centres[1] + dice.normal(slack) * size + axis * sine + axis[:, None] * cosine
    return as_pixels(sampled(frames, x, y, _SENSOR / 2))
