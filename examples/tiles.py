# Try `affine-ls lower examples/tiles.py`, and `affine-ls draw examples/tiles.py --value blur > order.svg`.
import halide as hl


def summed(source: hl.Func, taps: int) -> hl.Func:
    blur = hl.Func("blur")
    blur[x, y] = sum(source[x + tap, y] for tap in range(taps))
    return blur


x, y, xi, yi = hl.vars("x y xi yi")
ramp = hl.Func("ramp")
ramp[x, y] = x + y

result = summed(ramp, taps=3)
result.tile(x, y, xi, yi, 4, 4).vectorize(xi)
ramp.compute_at(result, x)
result.realize([16, 8])
