"""Renders a random landscape together with its ground-truth keywords."""

import math
from collections.abc import Callable
from random import Random

from PIL import Image

from tagkin.demo.canvas import HEIGHT, WIDTH, Canvas, Color, Point, blend_colors

WHITE = (250, 250, 250)
BROWN = (104, 68, 42)
BRIGHT_COLORS = [(222, 60, 52), (245, 172, 38), (40, 112, 200), (150, 70, 170), (240, 110, 40)]
# The top and bottom colors of the sky, and the RGB gain applied to everything else.
SKIES = {
    "day": ((70, 140, 222), (196, 226, 246), (1.0, 1.0, 1.0)),
    "sunset": ((104, 62, 128), (255, 164, 72), (0.95, 0.74, 0.66)),
    "night": ((8, 12, 38), (38, 52, 104), (0.5, 0.56, 0.74)),
}
# The far and near colors of the ground, and the objects that may be placed on it.
GROUNDS = {
    "sea": ((58, 140, 190), (14, 66, 128), ["sailboat", "lighthouse"]),
    "meadow": ((146, 192, 92), (58, 128, 54), ["tree", "house"]),
    "desert": ((238, 202, 138), (206, 146, 76), ["cactus", "house"]),
    "snow": ((218, 230, 244), (252, 253, 255), ["tree", "house"]),
}


def paint_scene(rng: Random, width: int) -> tuple[Image.Image, list[str]]:
    """Return a random image that is `width` pixels wide, and its keywords."""
    canvas = Canvas(width)
    horizon = rng.uniform(1.05, 1.35)
    time_of_day = rng.choice(["day", "day", "sunset", "night"])
    ground = rng.choice(list(GROUNDS))
    keywords = [ground] if time_of_day == "day" else [ground, time_of_day]

    _draw_sky(canvas, rng, time_of_day, horizon)
    if rng.random() < 0.4:
        keywords.append("mountains")
        _draw_mountains(canvas, rng, horizon)
    _draw_ground(canvas, rng, ground, horizon)
    if time_of_day != "night" and rng.random() < 0.3:
        keywords.append("balloon")
        _draw_balloon(
            canvas, rng, (rng.uniform(0.5, 2.5), rng.uniform(0.8, 1)), rng.uniform(0.6, 0.8)
        )
    x_positions = rng.sample([0.75, 2.25], 2)
    for name, x in zip(GROUNDS[ground][2], x_positions, strict=True):
        if rng.random() < 0.55:
            keywords.append(name)
            origin = (x + rng.uniform(-0.25, 0.25), rng.uniform(horizon + 0.3, 1.85))
            _OBJECT_RENDERERS[name](canvas, rng, origin, rng.uniform(0.8, 1.15))
    return canvas.get_image(), keywords


def _jitter_color(rng: Random, color: Color) -> Color:
    return blend_colors(color, (rng.randrange(256), rng.randrange(256), rng.randrange(256)), 0.1)


def _draw_sky(canvas: Canvas, rng: Random, time_of_day: str, horizon: float) -> None:
    upper, lower, light = SKIES[time_of_day]
    canvas.fill_gradient(0, horizon + 0.1, _jitter_color(rng, upper), _jitter_color(rng, lower))
    x = rng.uniform(0.4, 2.6)
    if time_of_day == "night":
        for _ in range(70):
            radius = rng.uniform(0.003, 0.009)
            canvas.fill_ellipse(
                WHITE, (rng.uniform(0, WIDTH), rng.uniform(0, horizon)), radius, radius
            )
        canvas.fill_ellipse((244, 240, 214), (x, rng.uniform(0.2, 0.5)), 0.12, 0.12)
    elif time_of_day == "sunset":
        canvas.fill_ellipse((255, 228, 140), (x, horizon - rng.uniform(0, 0.25)), 0.24, 0.24)
    canvas.light = light
    for _ in range(rng.randrange(4) if time_of_day == "day" else 0):
        x, y = rng.uniform(0, WIDTH), rng.uniform(0.15, 0.6)
        for dx, dy in ((-0.15, 0), (0, -0.05), (0.15, 0), (0, 0.01)):
            canvas.fill_ellipse(WHITE, (x + dx, y + dy), 0.15, 0.07)


def _draw_mountains(canvas: Canvas, rng: Random, horizon: float) -> None:
    for x in rng.sample([0.2, 0.9, 1.5, 2.1, 2.8], rng.randint(3, 5)):
        origin, size = (x + rng.uniform(-0.2, 0.2), horizon + 0.1), rng.uniform(0.55, 0.95)
        rock = _jitter_color(rng, (112, 120, 144))
        canvas.fill_polygon(rock, [(-1, 0), (0, -1), (1, 0)], origin, size)
        canvas.fill_polygon(
            blend_colors(rock, (30, 34, 60), 0.3), [(0.2, 0), (0, -1), (1, 0)], origin, size
        )
        cap = [(0, -1), (0.28, -0.72), (0.12, -0.77), (0, -0.66), (-0.12, -0.77), (-0.28, -0.72)]
        canvas.fill_polygon(WHITE, cap, origin, size)


def _draw_ground(canvas: Canvas, rng: Random, ground: str, horizon: float) -> None:
    far, near = (_jitter_color(rng, color) for color in GROUNDS[ground][:2])
    if ground == "sea":
        canvas.fill_gradient(horizon, HEIGHT, far, near)
        for _ in range(50):
            origin = (rng.uniform(0, WIDTH), rng.uniform(horizon + 0.04, HEIGHT))
            canvas.fill_ellipse(
                blend_colors(far, WHITE, 0.45), origin, rng.uniform(0.04, 0.13), 0.005
            )
        return
    for fraction in (0, 0.5, 1):
        phase, frequency = rng.uniform(0, 6), rng.uniform(1.5, 3)
        xs = [step * WIDTH / 60 for step in range(61)]
        ridge = [
            (x, horizon + 0.45 * fraction + 0.06 * math.sin(frequency * x + phase)) for x in xs
        ]
        canvas.fill_polygon(
            blend_colors(far, near, fraction), [*ridge, (WIDTH, HEIGHT), (0, HEIGHT)]
        )


def _draw_tree(canvas: Canvas, rng: Random, origin: Point, size: float) -> None:
    canvas.fill_box(BROWN, (-0.04, -0.25, 0.04, 0), origin, size)
    green = _jitter_color(rng, (28, 96, 56))
    for tier in range(3):
        half_width, base = 0.34 - 0.08 * tier, -0.16 - 0.22 * tier
        shade = blend_colors(green, (90, 160, 90), 0.18 * tier)
        canvas.fill_polygon(
            shade, [(-half_width, base), (0, base - 0.4), (half_width, base)], origin, size
        )


def _draw_house(canvas: Canvas, rng: Random, origin: Point, size: float) -> None:
    canvas.fill_box(
        blend_colors(rng.choice(BRIGHT_COLORS), WHITE, 0.6), (-0.36, -0.42, 0.36, 0), origin, size
    )
    canvas.fill_box(BROWN, (0.18, -0.72, 0.27, -0.5), origin, size)
    canvas.fill_polygon(
        _jitter_color(rng, (160, 52, 44)), [(-0.45, -0.4), (0, -0.76), (0.45, -0.4)], origin, size
    )
    canvas.fill_box(BROWN, (-0.07, -0.27, 0.07, 0), origin, size)
    for x in (-0.28, 0.15):
        canvas.fill_box((70, 110, 160), (x, -0.32, x + 0.13, -0.18), origin, size)


def _draw_cactus(canvas: Canvas, rng: Random, origin: Point, size: float) -> None:
    green = _jitter_color(rng, (58, 134, 76))
    for x, top, bottom in ((0, -0.85, 0), (-0.22, -0.62, -0.34), (0.22, -0.7, -0.46)):
        canvas.fill_box(green, (x - 0.06, top, x + 0.06, bottom), origin, size)
        canvas.fill_box(green, (x, bottom - 0.1, 0, bottom), origin, size)
        canvas.fill_ellipse(
            green, (origin[0] + x * size, origin[1] + top * size), 0.06 * size, 0.06 * size
        )


def _draw_sailboat(canvas: Canvas, rng: Random, origin: Point, size: float) -> None:
    canvas.fill_polygon(BROWN, [(-0.42, -0.13), (0.46, -0.13), (0.3, 0), (-0.33, 0)], origin, size)
    canvas.fill_box(BROWN, (-0.01, -0.95, 0.01, -0.1), origin, size)
    canvas.fill_polygon(WHITE, [(-0.03, -0.92), (-0.03, -0.18), (-0.4, -0.18)], origin, size)
    canvas.fill_polygon(
        rng.choice(BRIGHT_COLORS), [(0.03, -0.82), (0.03, -0.18), (0.4, -0.18)], origin, size
    )


def _draw_lighthouse(canvas: Canvas, rng: Random, origin: Point, size: float) -> None:
    canvas.fill_polygon(
        (84, 84, 92), [(-0.4, 0.04), (-0.2, -0.1), (0.22, -0.1), (0.42, 0.04)], origin, size
    )
    for band in range(5):
        low, high, y = 0.16 - 0.014 * band, 0.146 - 0.014 * band, -0.08 - 0.16 * band
        stripe = [(-low, y), (low, y), (high, y - 0.16), (-high, y - 0.16)]
        canvas.fill_polygon(
            WHITE if band % 2 else _jitter_color(rng, BRIGHT_COLORS[0]), stripe, origin, size
        )
    canvas.fill_box((255, 226, 110), (-0.07, -1, 0.07, -0.88), origin, size)
    canvas.fill_polygon((60, 60, 70), [(-0.12, -1), (0, -1.12), (0.12, -1)], origin, size)


def _draw_balloon(canvas: Canvas, rng: Random, origin: Point, size: float) -> None:
    first, second = rng.sample(BRIGHT_COLORS, 2)
    canvas.fill_polygon(
        first, [(-0.28, -0.44), (0.28, -0.44), (0.06, -0.17), (-0.06, -0.17)], origin, size
    )
    for color, half_width in ((first, 0.34), (second, 0.22), (first, 0.09)):
        canvas.fill_ellipse(
            color, (origin[0], origin[1] - 0.63 * size), half_width * size, 0.36 * size
        )
    for x in (-0.055, 0.045):
        canvas.fill_box(BROWN, (x, -0.18, x + 0.01, -0.08), origin, size)
    canvas.fill_box(BROWN, (-0.06, -0.09, 0.06, 0), origin, size)


_OBJECT_RENDERERS: dict[str, Callable[[Canvas, Random, Point, float], None]] = {
    "tree": _draw_tree,
    "house": _draw_house,
    "cactus": _draw_cactus,
    "sailboat": _draw_sailboat,
    "lighthouse": _draw_lighthouse,
}
