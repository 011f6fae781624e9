"""Transforms as functions. Each takes a tensor or a PIL image, and returns the same kind.

torchvision gives slightly different results for tensors and for PIL images, and so do these.
"""

from ._affine import affine, perspective, rotate
from ._colour import (
    adjust_brightness,
    adjust_contrast,
    adjust_gamma,
    adjust_hue,
    adjust_saturation,
    adjust_sharpness,
    autocontrast,
    equalize,
    gaussian_blur,
    invert,
    posterize,
    rgb_to_grayscale,
    solarize,
    to_grayscale,
)
from ._conversion import convert_image_dtype, normalize, pil_to_tensor, to_pil_image, to_tensor
from ._geometry import center_crop, crop, erase, five_crop, hflip, pad, resize, resized_crop, ten_crop, vflip
from ._inputs import InterpolationMode, get_dimensions, get_image_num_channels, get_image_size
