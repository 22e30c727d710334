"""Grade a packing of 26 circles in the unit square, exactly and with no tolerance."""

from math import isqrt

from judge import Invalid, Score, Submission

COUNT = 26
GUARD_BITS = 64  # Keeps the integer square root's rounding out of the reported overlap.

Circle = tuple[float, float, float]


def evaluate(submission: Submission) -> Score:
    """Return the correctly rounded sum of the radii."""
    circles = _read(submission)
    side, exact = _as_integers(circles)
    violations = _violations(side, exact)
    if violations:
        depth, cause = max(violations)
        others = f" (the worst of {len(violations)} violations)" if len(violations) > 1 else ""
        raise Invalid(f"solution.json: {cause} by {_size(depth, side)}{others}")
    radii = [r for _, _, r in circles]
    return Score(
        sum(r for _, _, r in exact) / side,
        feedback=f"{COUNT} disjoint circles inside the square",
        metrics={"min_radius": min(radii), "max_radius": max(radii)},
    )


def figure(submission: Submission) -> str:
    """Draw a valid packing as SVG, with each circle's index and a shade for its size."""
    circles = _read(submission)
    largest = max(r for _, _, r in circles)
    shapes = []
    for i, (x, y, r) in enumerate(circles):
        left, top = 30 + 500 * x, 560 - 500 * y
        shapes.append(
            f'<circle cx="{left:.2f}" cy="{top:.2f}" r="{500 * r:.2f}" fill="#3b82f6" '
            f'fill-opacity="{0.08 + 0.5 * (r / largest) ** 2:.2f}" stroke="#1d4ed8"/>'
        )
        if r > 0.02:
            shapes.append(f'<text x="{left:.2f}" y="{top + 4.5:.2f}">{i}</text>')
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 560 590" font-family="sans-serif" '
        'font-size="13" text-anchor="middle" fill="#0f172a">'
        '<rect width="560" height="590" fill="#fff"/>'
        f'<text x="280" y="38" font-size="18">{COUNT} circles, '
        f"sum of radii {sum(r for _, _, r in circles):.9f}</text>"
        '<rect x="30" y="60" width="500" height="500" fill="#f8fafc" stroke="#334155"/>'
        f"{''.join(shapes)}</svg>"
    )


def _read(submission: Submission) -> list[Circle]:
    answer = submission.json("solution.json")
    if not isinstance(answer, dict):
        raise Invalid('solution.json must hold an object with "centers" and "radii"')
    for key in ("centers", "radii"):
        if not isinstance(answer.get(key), list):
            raise Invalid(f'solution.json: "{key}" must be a list of {COUNT} entries')
        if len(answer[key]) != COUNT:
            raise Invalid(f'solution.json: "{key}" needs {COUNT} entries, not {len(answer[key])}')
    circles = []
    for i, (center, radius) in enumerate(zip(answer["centers"], answer["radii"], strict=True)):
        if not (isinstance(center, list) and len(center) == 2 and all(map(_is_number, center))):
            raise Invalid(f"solution.json: centers[{i}] must be a pair of numbers")
        if not (_is_number(radius) and radius > 0):
            raise Invalid(f"solution.json: radii[{i}] must be a positive number")
        circles.append((float(center[0]), float(center[1]), float(radius)))
    return circles


def _is_number(value: object) -> bool:
    return type(value) in (int, float)  # isinstance would let booleans through.


def _as_integers(circles: list[Circle]) -> tuple[int, list[tuple[int, ...]]]:
    """Scale by a power of two that makes every value whole; return it and the scaled circles."""
    ratios = [[value.as_integer_ratio() for value in circle] for circle in circles]
    side = max(bottom for circle in ratios for _, bottom in circle)
    return side, [tuple(top * (side // bottom) for top, bottom in circle) for circle in ratios]


def _violations(side: int, circles: list[tuple[int, ...]]) -> list[tuple[int, str]]:
    """List each violation's depth, in units of 1 / (side * 2**GUARD_BITS), and its cause."""
    found = []
    for i, (x, y, r) in enumerate(circles):
        for wall, room in (("left", x), ("right", side - x), ("bottom", y), ("top", side - y)):
            if r > room:
                found.append(((r - room) << GUARD_BITS, f"circle {i} crosses the {wall} wall"))
        for j, (u, v, s) in enumerate(circles[:i]):
            dx, dy, reach = x - u, y - v, r + s
            squared = dx * dx + dy * dy
            if squared < reach * reach:
                depth = (reach << GUARD_BITS) - isqrt(squared << 2 * GUARD_BITS)
                found.append((depth, f"circles {j} and {i} overlap"))
    return found


def _size(depth: int, side: int) -> str:
    """Format a depth, including one that is too large or too small for a float."""
    try:
        size = depth / (side << GUARD_BITS)
    except OverflowError:
        return "more than 1e+308"
    return f"{size:.3g}" if size else "less than 5e-324"
