//! The named ops of `linalg`, each as the `linalg.generic` that `--linalg-generalize-named-ops` makes of it.
//!
//! A row lists the loops, and then the subscripts of each operand. A loop that the last operand lacks is a reduction. A
//! capital is a sliding window: with `strides = 2` and `dilations = 3`, `H` stands for `oh * 2 + kh * 3`.
//! `tests/differential/run linalg` compares every row with `mlir-opt`.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// Where an op's indexing maps come from, unless it has `indexing_maps`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Indexing {
    Listed {
        loops: &'static str,
        operands: &'static str,
    },
    /// Each operand at the output's own indices, or else a scalar.
    Elementwise,
    /// From the attribute `permutation`.
    Transpose,
    /// The input lacks the loops in `dimensions`.
    Broadcast,
    /// The outputs lack the loops in `dimensions`.
    Reduce,
}

/// What an op computes at one point, from its inputs `a`, `b`, ... and the old output `out`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Formula {
    /// `out + a * b`, in the output's type.
    Product,
    /// `out + (a - c) * (b - d)`, where the scalars `c` and `d` are zero points.
    QuantizedProduct,
    /// `f(out, a)` for this function `f`. The second input only gives the window its size.
    Pool(&'static str),
    /// `a`, in the output's type.
    Copy,
    /// The function that the op, or its `kind`, is named after.
    Function,
    /// The op has a region, or `{ arith.addf }` for short.
    Written,
}

struct NamedOp {
    /// Without `linalg.`, separated by spaces.
    names: &'static str,
    indexing: Indexing,
    formula: Formula,
}

const fn product(names: &'static str, loops: &'static str, operands: &'static str) -> NamedOp {
    NamedOp { names, indexing: Indexing::Listed { loops, operands }, formula: Formula::Product }
}

/// The name's ending gives the function.
const fn pool(names: &'static str, loops: &'static str, operands: &'static str) -> NamedOp {
    NamedOp { formula: Formula::Pool(""), ..product(names, loops, operands) }
}

#[rustfmt::skip]
const ROWS: &[NamedOp] = &[
    product("dot", "k", "k; k;"),
    product("matvec", "m k", "m k; k; m"),
    product("vecmat", "n k", "k; k n; n"),
    product("matmul quantized_matmul contract", "m n k", "m k; k n; m n"),
    product("batch_matvec", "b m k", "b m k; b k; b m"),
    product("batch_vecmat", "b n k", "b k; b k n; b n"),
    product("batch_matmul quantized_batch_matmul", "b m n k", "b m k; b k n; b m n"),
    product("batch_reduce_matmul", "b m n k", "b m k; b k n; m n"),
    product("mmt4d", "m n k m0 n0 k0", "m k m0 k0; n k n0 k0; m n m0 n0"),
    product("batch_mmt4d", "b m n k m0 n0 k0", "b m k m0 k0; b n k n0 k0; b m n m0 n0"),
    // Until MLIR 21. Later versions write them with `indexing_maps`.
    product("matmul_transpose_a", "m n k", "k m; k n; m n"),
    product("matmul_transpose_b", "m n k", "m k; n k; m n"),
    product("batch_matmul_transpose_a", "b m n k", "b k m; b k n; b m n"),
    product("batch_matmul_transpose_b", "b m n k", "b m k; b n k; b m n"),

    product("conv_1d", "ow kw", "W; kw; ow"),
    product("conv_2d", "oh ow kh kw", "H W; kh kw; oh ow"),
    product("conv_3d", "od oh ow kd kh kw", "D H W; kd kh kw; od oh ow"),
    product("conv_1d_ncw_fcw", "n f ow c kw", "n c W; f c kw; n f ow"),
    product("conv_1d_nwc_wcf", "n ow f kw c", "n W c; kw c f; n ow f"),
    product("conv_2d_nchw_fchw conv_2d_nchw_fchw_q", "n f oh ow c kh kw", "n c H W; f c kh kw; n f oh ow"),
    product("conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q", "n oh ow f kh kw c", "n H W c; f kh kw c; n oh ow f"),
    product("conv_2d_nhwc_hwcf conv_2d_nhwc_hwcf_q", "n oh ow f kh kw c", "n H W c; kh kw c f; n oh ow f"),
    product("conv_2d_ngchw_fgchw", "n g f oh ow c kh kw", "n g c H W; f g c kh kw; n g f oh ow"),
    product("conv_2d_ngchw_gfchw conv_2d_ngchw_gfchw_q", "n g f oh ow c kh kw", "n g c H W; g f c kh kw; n g f oh ow"),
    product("conv_2d_nhwgc_gfhwc conv_2d_nhwgc_gfhwc_q", "n oh ow g f kh kw c", "n H W g c; g f kh kw c; n oh ow g f"),
    product("conv_3d_ncdhw_fcdhw", "n f od oh ow c kd kh kw", "n c D H W; f c kd kh kw; n f od oh ow"),
    product("conv_3d_ndhwc_dhwcf conv_3d_ndhwc_dhwcf_q", "n od oh ow f kd kh kw c", "n D H W c; kd kh kw c f; n od oh ow f"),

    product("depthwise_conv_1d_ncw_cw", "n ow c kw", "n c W; c kw; n c ow"),
    product("depthwise_conv_1d_nwc_wc", "n ow c kw", "n W c; kw c; n ow c"),
    product("depthwise_conv_1d_nwc_wcm", "n ow c m kw", "n W c; kw c m; n ow c m"),
    product("depthwise_conv_2d_nchw_chw", "n oh ow c kh kw", "n c H W; c kh kw; n c oh ow"),
    product("depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q", "n oh ow c kh kw", "n H W c; kh kw c; n oh ow c"),
    product("depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwcm_q", "n oh ow c m kh kw", "n H W c; kh kw c m; n oh ow c m"),
    product("depthwise_conv_3d_ncdhw_cdhw", "n od oh ow kd kh kw c", "n c D H W; c kd kh kw; n c od oh ow"),
    product("depthwise_conv_3d_ndhwc_dhwc", "n od oh ow kd kh kw c", "n D H W c; kd kh kw c; n od oh ow c"),
    product("depthwise_conv_3d_ndhwc_dhwcm", "n od oh ow m kd kh kw c", "n D H W c; kd kh kw c m; n od oh ow c m"),

    pool("pooling_ncw_sum pooling_ncw_max", "n c ow kw", "n c W; kw; n c ow"),
    pool("pooling_nchw_sum pooling_nchw_max", "n c oh ow kh kw", "n c H W; kh kw; n c oh ow"),
    pool("pooling_nwc_sum pooling_nwc_max pooling_nwc_min pooling_nwc_max_unsigned pooling_nwc_min_unsigned", "n ow c kw", "n W c; kw; n ow c"),
    pool("pooling_nhwc_sum pooling_nhwc_max pooling_nhwc_min pooling_nhwc_max_unsigned pooling_nhwc_min_unsigned", "n oh ow c kh kw", "n H W c; kh kw; n oh ow c"),
    pool("pooling_ndhwc_sum pooling_ndhwc_max pooling_ndhwc_min", "n od oh ow c kd kh kw", "n D H W c; kd kh kw; n od oh ow c"),

    NamedOp { names: "fill copy", indexing: Indexing::Elementwise, formula: Formula::Copy },
    NamedOp { names: "transpose", indexing: Indexing::Transpose, formula: Formula::Copy },
    NamedOp { names: "broadcast", indexing: Indexing::Broadcast, formula: Formula::Copy },
    NamedOp { names: "reduce", indexing: Indexing::Reduce, formula: Formula::Written },
    NamedOp { names: "map", indexing: Indexing::Elementwise, formula: Formula::Written },
    NamedOp {
        names: "add sub mul div div_unsigned max min powf select elementwise \
                abs ceil erf exp floor log negf reciprocal round rsqrt sqrt square tanh",
        indexing: Indexing::Elementwise,
        formula: Formula::Function,
    },
];

/// How the op of this name, as `linalg.matmul`, indexes its operands and what it computes.
pub(crate) fn named_op(name: &str) -> Option<(Indexing, Formula)> {
    static BY_NAME: LazyLock<FxHashMap<&str, (Indexing, Formula)>> = LazyLock::new(|| {
        let entries = |row: &'static NamedOp| {
            row.names.split_whitespace().map(|name| (name, (row.indexing, variant(name, row.formula))))
        };
        ROWS.iter().flat_map(entries).collect()
    });
    BY_NAME.get(name.strip_prefix("linalg.")?).copied()
}

/// The ops of one row differ only in what their names say.
fn variant(name: &'static str, formula: Formula) -> Formula {
    match formula {
        Formula::Product if name.ends_with("_q") || name.starts_with("quantized_") => {
            Formula::QuantizedProduct
        }
        Formula::Pool(_) if name.ends_with("_sum") => Formula::Pool("add"),
        Formula::Pool(_) => Formula::Pool(name.splitn(3, '_').last().unwrap_or(name)),
        _ => formula,
    }
}
