// A generator as Halide builds it. Try `affine-ls lower examples/pyramid_generator.cpp --param levels=2`,
// and again with `--target host-cuda`.
#include "Halide.h"

using namespace Halide;

class Pyramid : public Generator<Pyramid> {
public:
    GeneratorParam<int> levels{"levels", 3};
    Input<Buffer<float, 2>> input{"input"};
    Output<Buffer<float, 2>> output{"output"};

    void generate() {
        level.push_back(BoundaryConditions::repeat_edge(input));
        for (int i = 1; i <= levels; i++) {
            Func finer = level.back(), coarser("level_" + std::to_string(i));
            coarser(x, y) = (finer(2 * x, 2 * y) + finer(2 * x + 1, 2 * y + 1)) / 2;
            level.push_back(coarser);
        }
        output(x, y) = input(x, y) - level.back()(x >> levels, y >> levels);
    }

    void schedule() {
        Var xi("xi"), yi("yi");
        for (size_t i = 1; i < level.size(); i++) {
            if (get_target().has_gpu_feature()) {
                level[i].compute_root().gpu_tile(x, y, xi, yi, 16, 8);
            } else {
                level[i].compute_root().parallel(y).vectorize(x, natural_vector_size<float>());
            }
        }
        output.vectorize(x, natural_vector_size<float>(), TailStrategy::GuardWithIf);
    }

private:
    Var x{"x"}, y{"y"};
    std::vector<Func> level;
};

HALIDE_REGISTER_GENERATOR(Pyramid, pyramid)
