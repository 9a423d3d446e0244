"""A drawing surface of 3 x 2 units that multiplies every color by the scene's light."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

type Color = tuple[int, int, int]
type Point = tuple[float, float]
WIDTH, HEIGHT = 3.0, 2.0


class Canvas:
    """Draws with 2x supersampling, for antialiasing."""

    def __init__(self, width: int) -> None:
        self._scale = 2 * width / WIDTH
        self._image = Image.new("RGB", (2 * width, round(HEIGHT * self._scale)))
        self._draw = ImageDraw.Draw(self._image)
        self.light: tuple[float, float, float] = (1, 1, 1)

    def fill_gradient(self, top: float, bottom: float, upper: Color, lower: Color) -> None:
        """Fill the rows from `top` to `bottom` with a vertical gradient."""
        first, last = round(top * self._scale), round(bottom * self._scale)
        for y in range(first, last + 1):
            color = blend_colors(upper, lower, (y - first) / max(1, last - first))
            self._draw.line((0, y, self._image.width, y), self._apply_light(color))

    def fill_polygon(
        self, color: Color, points: Sequence[Point], origin: Point = (0, 0), size: float = 1
    ) -> None:
        """Fill a polygon whose `points` are scaled by `size` and relative to `origin`."""
        translated = [(origin[0] + x * size, origin[1] + y * size) for x, y in points]
        self._draw.polygon(
            [(x * self._scale, y * self._scale) for x, y in translated], self._apply_light(color)
        )

    def fill_box(self, color: Color, corners: Sequence[float], origin: Point, size: float) -> None:
        """Fill a rectangle given as left, top, right and bottom."""
        left, top, right, bottom = corners
        self.fill_polygon(
            color, [(left, top), (right, top), (right, bottom), (left, bottom)], origin, size
        )

    def fill_ellipse(
        self, color: Color, origin: Point, half_width: float, half_height: float
    ) -> None:
        """Fill an ellipse centered on `origin`."""
        x, y = origin
        corners = (x - half_width, y - half_height, x + half_width, y + half_height)
        self._draw.ellipse([value * self._scale for value in corners], self._apply_light(color))

    def get_image(self) -> Image.Image:
        """Return the image, downsampled to its final size."""
        return self._image.reduce(2)

    def _apply_light(self, color: Color) -> tuple[int, ...]:
        return tuple(round(value * gain) for value, gain in zip(color, self.light, strict=True))


def blend_colors(first: Color, second: Color, fraction: float) -> Color:
    """Interpolate linearly from `first` (`fraction` 0) to `second` (`fraction` 1)."""
    red, green, blue = (round(a + (b - a) * fraction) for a, b in zip(first, second, strict=True))
    return red, green, blue
