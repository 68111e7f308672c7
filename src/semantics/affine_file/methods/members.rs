//! The members of `mlir::AffineMap`, under MLIR's names.

use std::sync::Arc;

use super::arguments::{MethodCall, NoValue, broken};
use super::{MethodGroup, Receiver, give, method};
use crate::affine::{self, Constraint, Expr, Map, Space};
use crate::semantics::affine_file::value::Value;

#[rustfmt::skip]
pub(super) const COMPOSING: MethodGroup = MethodGroup {
    title: "Composing and evaluating",
    receiver: Receiver::Map,
    sees_structure: false,
    methods: &[
        method("compose", &["inner", "values"], "map",
            "Applies `inner` first, then this map. This map's symbols come first, and both domains are kept. \
             With a list of integers, one for each dim, it gives the results at that point of the domain.",
            |c| if c.is_list(0) {
                results_at(c)
            } else {
                give(c.map()?.compose(&*c.get::<Arc<Map>>(0)?)?)
            }),
        method("concat", &["other"], "map",
            "The results of both maps. They share their dims, and the symbols of `other` follow this map's.",
            |c| give(c.map()?.concat(&*c.get::<Arc<Map>>(0)?)?)),
    ],
};

#[rustfmt::skip]
pub(super) const QUERIES: MethodGroup = MethodGroup {
    title: "Queries",
    receiver: Receiver::Map,
    sees_structure: true,
    methods: &[
        method("getNumDims", &[""], "integer", "The number of dims, used or not.", |c| give(c.map()?.dims())),
        method("getNumSymbols", &[""], "integer", "The number of symbols, used or not.", |c| give(c.map()?.symbols())),
        method("getNumResults", &[""], "integer", "The number of results.", |c| give(c.map()?.results().len())),
        method("getNumInputs", &[""], "integer", "The number of dims and symbols together.",
            |c| give(c.map()?.space().inputs())),
        method("getResults", &[""], "list", "The results, as expressions over `d0`, `d1`... and `s0`, `s1`...",
            |c| give(c.map()?.results().to_vec())),
        method("getResult", &["position"], "expression", "One result, counted from 0.",
            |c| give(c.map()?.result(c.get(0)?)?.clone())),
        method("getDimPosition", &["position"], "integer", "Which dim the result at `position` is. It has to be a bare dim.",
            |c| give(c.map()?.dim_position(c.get(0)?)?)),
        method("getResultPosition", &["dim"], "integer",
            "The first result that is the bare dim `dim`; `none` if there is none, or if `dim` is another expression.",
            |c| give(c.map()?.result_position(&c.get(0)?))),
        method("getSingleConstantResult", &[""], "integer", "The only result, which has to be a constant.",
            |c| give(c.map()?.single_constant_result()?)),
        method("getConstantResults", &[""], "list", "The results, which all have to be constants.",
            |c| give(c.map()?.constant_results()?)),
        method("getBroadcastDims", &[""], "list", "The positions of the results that are 0.",
            |c| give(c.map()?.broadcast_dims())),
        method("getNumOfZeroResults", &[""], "integer", "The number of results that are 0.",
            |c| give(c.map()?.broadcast_dims().len())),
        method("getPermutedDims", &[""], "list",
            "The permutation that `isPermutationOfMinorIdentityWithBroadcasting` finds; `none` if that is false.",
            |c| give(c.map()?.permuted_dims())),
        method("getLargestKnownDivisorOfMapExprs", &[""], "integer",
            "The largest number that MLIR's rules show to divide every result; `none` if all are 0.",
            |c| give(c.map()?.largest_known_divisor().map(i64::try_from).transpose().or(Err(affine::Error::Overflow))?)),
        method("walkExprs", &[""], "list", "Every node of every result: the left operand, the right one, then the node.",
            |c| give(c.map()?.walk_exprs())),
    ],
};

#[rustfmt::skip]
pub(super) const PREDICATES: MethodGroup = MethodGroup {
    title: "Predicates",
    receiver: Receiver::Map,
    sees_structure: true,
    methods: &[
        method("isIdentity", &[""], "condition", "Whether the results are all the dims, in order. Symbols are ignored.",
            |c| give(c.map()?.is_identity())),
        method("isMinorIdentity", &[""], "condition", "Whether the results are the last dims, in order, and there is no symbol.",
            |c| give(c.map()?.is_minor_identity())),
        method("isSymbolIdentity", &[""], "condition",
            "Whether there is a result for each symbol, and result `i` is *dim* `i`. MLIR's test does compare with dims.",
            |c| give(c.map()?.is_symbol_identity())),
        method("isMinorIdentityWithBroadcasting", &[""], "condition",
            "Whether the results are the last dims, in order, with 0 allowed in place of any. `getBroadcastDims` lists the zeros.",
            |c| give(c.map()?.is_minor_identity_with_broadcasting())),
        method("isPermutationOfMinorIdentityWithBroadcasting", &[""], "condition",
            "Whether some order of the results is a minor identity with broadcasting. `getPermutedDims` gives that order.",
            |c| give(c.map()?.permuted_dims().is_some())),
        method("isPermutation", &[""], "condition", "Whether the results are all the dims, each once, and there is no symbol.",
            |c| give(c.map()?.is_permutation())),
        method("isProjectedPermutation", &["", "allowZero"], "condition",
            "Whether the results are distinct dims, and there is no symbol. With `true`, a result may also be 0.",
            |c| give(c.map()?.is_projected_permutation(c.optional(0)?.unwrap_or(false)))),
        method("isConstant", &[""], "condition", "Whether every result is a constant.", |c| give(c.map()?.is_constant())),
        method("isSingleConstant", &[""], "condition", "Whether there is one result, and it is a constant.",
            |c| give(c.map()?.is_single_constant())),
        method("isEmpty", &[""], "condition", "Whether the map is `() -> ()`. For its domain, ask `domain().isEmpty()`.",
            |c| give(c.map()?.is_empty())),
        method("isFunctionOfDim", &["position"], "condition", "Whether that dim occurs in a result, even if it cancels out.",
            |c| give(c.map()?.is_function_of(&Expr::dim(c.get(0)?)))),
        method("isFunctionOfSymbol", &["position"], "condition",
            "Whether that symbol occurs in a result, even if it cancels out.",
            |c| give(c.map()?.is_function_of(&Expr::symbol(c.get(0)?)))),
    ],
};

#[rustfmt::skip]
pub(super) const SELECTING: MethodGroup = MethodGroup {
    title: "Selecting results",
    receiver: Receiver::Map,
    sees_structure: true,
    methods: &[
        method("dropResult", &["position"], "map", "The map without one result.",
            |c| give(c.map()?.drop_results(&[c.get(0)?])?)),
        method("dropResults", &["positions"], "map", "The map without the results at these distinct positions.",
            |c| give(c.map()?.drop_results(&c.get::<Vec<usize>>(0)?)?)),
        method("dropZeroResults", &[""], "map", "The map without the results that are 0.",
            |c| give(c.map()?.drop_zero_results()?)),
        method("insertResult", &["expression, position"], "map", "The map with one more result, at `position`.",
            |c| give(c.map()?.insert_result(c.get(0)?, c.get(1)?)?)),
        method("getSubMap", &["positions"], "map", "The results at these positions, in this order.",
            |c| give(c.map()?.sub_map(&c.get::<Vec<usize>>(0)?)?)),
        method("getSliceMap", &["start, length"], "map", "`length` results, from `start` on.",
            |c| give(c.map()?.slice_map(c.get(0)?, c.get(1)?)?)),
        method("getMajorSubMap", &["count"], "map", "The first `count` results, or all if there are fewer; `none` for 0.",
            |c| give(c.map()?.major_sub_map(c.get(0)?)?)),
        method("getMinorSubMap", &["count"], "map", "The last `count` results, or all if there are fewer; `none` for 0.",
            |c| give(c.map()?.minor_sub_map(c.get(0)?)?)),
        method("removeDuplicateExprs", &[""], "map", "The map without each result that repeats the one just before it.",
            |c| give(c.map()?.remove_duplicate_exprs()?)),
    ],
};

#[rustfmt::skip]
pub(super) const REWRITING: MethodGroup = MethodGroup {
    title: "Rewriting and folding",
    receiver: Receiver::Map,
    sees_structure: true,
    methods: &[
        method("shiftDims", &["shift", "shift, from"], "map",
            "Inserts `shift` unused dims at position `from`, which defaults to 0.",
            |c| give(c.map()?.shift_dims(c.get(0)?, c.optional(1)?.unwrap_or(0))?)),
        method("shiftSymbols", &["shift", "shift, from"], "map",
            "Inserts `shift` unused symbols at position `from`, which defaults to 0.",
            |c| give(c.map()?.shift_symbols(c.get(0)?, c.optional(1)?.unwrap_or(0))?)),
        method("replace", &["old, new, dims, symbols", "old, new"], "map",
            "Puts `new` in place of each subtree that is `old`; both may be lists, for several pairs at once. \
             The outcome has `dims` dims and `symbols` symbols, or else as many as it needs.",
            |c| give(c.map()?.replace(&c.one_or_many(0)?, &c.one_or_many(1)?, c.optional(2)?.zip(c.optional(3)?))?)),
        method("replaceDimsAndSymbols", &["newDims, newSymbols, dims, symbols"], "map",
            "Puts the listed expressions in place of the dims and symbols, by position and all at once. \
             The outcome has `dims` dims and `symbols` symbols.",
            |c| {
                let (dims, symbols) = (c.get::<Vec<Expr>>(0)?, c.get::<Vec<Expr>>(1)?);
                give(c.map()?.replace_dims_and_symbols(&dims, &symbols, (c.get(2)?, c.get(3)?))?)
            }),
        method("constantFold", &["operands"], "list",
            "The results for these dims and symbols, where `_` is one that is not known; `none` unless all can be worked out.",
            |c| give(c.map()?.constant_fold(&c.get::<Vec<Option<i64>>>(0)?)?)),
        method("partialConstantFold", &["operands"], "map",
            "The map with a constant in place of each result that these dims and symbols settle. `_` is one that is not known.",
            |c| give(c.map()?.partial_constant_fold(&c.get::<Vec<Option<i64>>>(0)?)?)),
        method("inversePermutation", &[""], "map",
            "The map that reads each dim back from the first result that is that dim; `none` if one is no result. \
             `inverse` undoes any injective map.",
            |c| give(c.map()?.inverse_permutation()?)),
        method("inverseAndBroadcastProjectedPermutation", &[""], "map",
            "Undoes a projected permutation, with 0 for each dim that it drops.",
            |c| give(c.map()?.inverse_and_broadcast_projected_permutation()?)),
        method("compressUnusedDims", &[""], "map", "The map without the dims that occur in no result.",
            |c| give(c.map()?.compress_unused_dims()?)),
        method("compressUnusedSymbols", &[""], "map", "The map without the symbols that occur in no result.",
            |c| give(c.map()?.compress_unused_symbols()?)),
    ],
};

#[rustfmt::skip]
pub(super) const CONSTRUCTORS: MethodGroup = MethodGroup {
    title: "Constructors",
    receiver: Receiver::Nothing,
    sees_structure: false,
    methods: &[
        method("get", &["", "dims, symbols", "dims, symbols, results"], "map",
            "A map with these numbers of dims and symbols. `results` is an expression or a list of them.", get),
        method("getConstantMap", &["value"], "map", "The map `() -> (value)`.", |c| give(Map::constant(c.get(0)?)?)),
        method("getMultiDimIdentityMap", &["dims"], "map", "The identity on `dims` dims.",
            |c| give(Map::identity(c.get(0)?)?)),
        method("getMinorIdentityMap", &["dims, results"], "map", "The map that keeps the last `results` of `dims` dims.",
            |c| give(Map::minor_identity(c.get(0)?, c.get(1)?)?)),
        method("getFilteredIdentityMap", &["dims, kept"], "map", "The map that keeps the listed dims, in rising order.",
            |c| give(Map::filtered_identity(c.get(0)?, &c.get::<Vec<usize>>(1)?)?)),
        method("getPermutationMap", &["permutation"], "map", "The map whose result `i` is dim `permutation[i]`.",
            |c| give(Map::permutation(&c.get::<Vec<usize>>(0)?)?)),
        method("getMultiDimMapWithTargets", &["dims, targets"], "map",
            "The map of `dims` dims whose result `i` is dim `targets[i]`. Targets may repeat.",
            |c| give(Map::with_targets(c.get(0)?, &c.get::<Vec<usize>>(1)?)?)),
        method("inferFromExprList", &["lists"], "list",
            "A map for each list of expressions. All have the fewest dims and symbols that hold every expression.",
            |c| give(Map::infer_from_expr_list(&c.get::<Vec<Vec<Expr>>>(0)?)?)),
    ],
};

fn results_at(call: &MethodCall<'_>) -> Result<Value, NoValue> {
    let (map, point) = (call.map()?, call.get::<Vec<i64>>(0)?);
    let results = map.compose_values(&point)?;
    if !map.has_domain() {
        return give(results);
    }
    let pinned = point.iter().enumerate().map(|(dim, value)| Constraint::equal(&Expr::dim(dim), *value));
    let pinned = map.domain().and(pinned.collect::<affine::Result<Vec<_>>>()?)?;
    match call.evaluator.ask(|solver| solver.is_empty(&pinned)) {
        Ok(true) => Err(broken(Some(0), "this point is outside the map's domain")),
        answer => give(answer.map(|_| results)),
    }
}

fn get(call: &MethodCall<'_>) -> Result<Value, NoValue> {
    let space = Space::new(call.optional(0)?.unwrap_or(0), call.optional(1)?.unwrap_or(0))?;
    match Map::new(space, call.one_or_many(2)?) {
        Err(affine::Error::Arity(message)) => Err(broken(Some(2), message)),
        map => give(map?),
    }
}
