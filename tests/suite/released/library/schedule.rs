use std::sync::Arc;

use affine_ls::affine::{self, Expr, Map, Param, Range};
use affine_ls::schedule::*;
use affine_ls::solve::Solver;

const _: usize = MAX_DIMENSIONS;
const _: (FuncId, InputId, RdomId) = (0_usize, 0_usize, 0_usize);

implements!(Directive: Clone + std::fmt::Debug + Eq);
variants!(Directive {
    Split { old: LoopName, outer: LoopName, inner: LoopName, factor: Tagged<Expr>, tail: Tagged<Tail> },
    Fuse { inner: LoopName, outer: LoopName, fused: LoopName },
    Rename { old: LoopName, new: LoopName },
    Reorder(Vec<LoopName>),
    Mark(LoopName, LoopKind),
    AllowRaceConditions,
    Atomic { skips_check: bool },
    Unscheduled,
    Bound { var: LoopName, min: Option<Expr>, extent: Tagged<Expr> },
    AlignBounds { var: LoopName, modulus: Tagged<Expr>, remainder: Expr },
    AlignExtent { var: LoopName, modulus: Tagged<Expr> },
    FoldStorage { var: LoopName, factor: Tagged<Expr> },
    ReorderStorage(Vec<LoopName>),
    Compute(Site),
    Store(Site)
});

implements!(LoopKind: Copy + std::fmt::Debug + Eq + std::hash::Hash);
variants!(LoopKind { Serial, Parallel, Vectorized, Unrolled, GpuBlock, GpuThread, GpuLane });
methods!(LoopKind {
    fn name(this: LoopKind) -> &'static str;
});

implements!(LoopName: Clone + std::fmt::Debug + Eq);
fields!(LoopName { name: Name, is_rvar: Option<bool>, tag: usize });

implements!(Site: Clone + std::fmt::Debug + Eq);
variants!(Site { Inline, Root, Loop(FuncId, LoopName) });

implements!(Tagged<Tail>: Clone + std::fmt::Debug + Eq);
fields!(Tagged<Tail> { value: Tail, tag: usize });

implements!(Tail: Copy + std::fmt::Debug + Eq + std::hash::Hash);
variants!(Tail {
    Auto,
    RoundUp,
    GuardWithIf,
    Predicate,
    PredicateLoads,
    PredicateStores,
    ShiftInwards,
    ShiftInwardsAndBlend,
    RoundUpAndBlend
});
const _: [Tail; 9] = Tail::ALL;
methods!(Tail {
    fn name(this: Tail) -> &'static str;
});

implements!(Finding: Clone + std::fmt::Debug + Eq);
fields!(Finding { kind: FindingKind, place: Place, message: String });
methods!(Finding {
    fn is_illegal(this: &Finding) -> bool;
});

implements!(FindingKind: Copy + std::fmt::Debug + Eq + std::hash::Hash);
variants!(FindingKind {
    Arity,
    Limit,
    BadDefinition,
    UnknownLoop,
    DuplicateLoop,
    BadFactor,
    IllegalTail,
    IllegalReorder,
    IllegalLoopKind,
    Race,
    PossibleRace,
    BadPlacement,
    UnboundedIndex,
    OutOfBounds,
    ChangesResult,
    Unproved,
    Requires,
    Ignored,
    ShadowedLoop,
    MayNotCompile
});

implements!(Place: Copy + std::fmt::Debug + Eq + std::hash::Hash);
variants!(Place { Directive(usize, Option<usize>), Definition(StageId), Read(usize) });

methods!(Lowered {
    fn iteration_map(this: &Lowered, stage: StageId) -> Option<Map>;
    fn access_map(this: &Lowered, stage: StageId, buffer: Buffer, n: usize) -> Option<Map>;
    fn new(pipeline: Arc<Pipeline>, schedule: Arc<Schedule>) -> Lowered;
    fn findings(this: &Lowered, solver: &Solver) -> Vec<Finding>;
    fn is_complete(this: &Lowered) -> bool;
    fn nest_text(this: &Lowered) -> String;
    fn steps_text(this: &Lowered) -> String;
    fn region(this: &Lowered, buffer: Buffer, solver: &Solver) -> Option<Vec<Range>>;
    fn stores(this: &Lowered, visit: impl FnMut(FuncId, &[i64]) -> std::io::Result<()>) -> Result<(), NoStores>;
});

implements!(NoStores: std::fmt::Debug + std::error::Error);
variants!(NoStores {
    Incomplete,
    UnknownSize(Param),
    DependsOnData(String),
    Overflow,
    Output(std::io::Error)
});

implements!(Buffer: Copy + std::fmt::Debug + std::hash::Hash + Ord);
variants!(Buffer { Input(InputId), Func(FuncId) });

implements!(Extent: Clone + std::fmt::Debug + Eq);
fields!(Extent { min: Expr, extent: Expr });

implements!(Input: Clone + std::fmt::Debug);
fields!(Input { name: Name, dimensions: Option<usize>, shape: Option<Vec<Extent>>, element: Type });

implements!(Pipeline: Clone + std::fmt::Debug + Default);
methods!(Pipeline {
    fn add_input(this: &mut Pipeline, input: Input) -> InputId;
    fn add_rdom(this: &mut Pipeline, name: &str, extents: Vec<Extent>) -> RdomId;
    fn restrict(this: &mut Pipeline, rdom: RdomId, condition: Value) -> bool;
    fn want(this: &mut Pipeline, func: FuncId, shape: Option<Vec<Extent>>);
    fn read(this: &mut Pipeline, buffer: Buffer, element: usize, indices: Vec<Value>, tag: usize) -> affine::Result<Value>;
    fn define(this: &mut Pipeline, name: &str, arguments: Vec<Value>, values: Vec<Value>) -> Result<FuncId, Finding>;
    fn update(this: &mut Pipeline, id: FuncId, site: Vec<Value>, values: Vec<Value>) -> Result<StageId, Finding>;
    fn reduce(this: &mut Pipeline, name: &str, operator: Operator, over: Option<RdomId>, value: &Value, tag: usize) -> Result<(FuncId, Value), Finding>;
    fn name(this: &Pipeline, buffer: Buffer) -> &Name;
    fn dimensions(this: &Pipeline, buffer: Buffer) -> Option<usize>;
    fn elements(this: &Pipeline, func: FuncId) -> usize;
    fn stage_name(this: &Pipeline, stage: StageId) -> String;
    fn extent(this: &Pipeline, buffer: Buffer, dimension: usize) -> Extent;
    fn structural_hash(this: &Pipeline, subject: Subject, map_free_vars: bool) -> u64;
    fn structurally_equal(this: &Pipeline, a: Subject, b: Subject, map_free_vars: bool) -> bool;
    fn duplicate_funcs(this: &Pipeline) -> Vec<(FuncId, FuncId)>;
});

implements!(StageId: Copy + std::fmt::Debug + std::hash::Hash + Ord);
fields!(StageId { func: FuncId, stage: usize });

implements!(Schedule: Clone + std::fmt::Debug);
methods!(Schedule {
    fn new(pipeline: &Pipeline) -> Schedule;
    fn apply(this: &mut Schedule, pipeline: &Pipeline, stage: StageId, number: usize, directive: &Directive) -> Result<(), Finding>;
});

implements!(Subject<'static>: Copy);
variants!(Subject { Func(FuncId), Schedule(&'static Schedule) });

implements!(Operator: Copy + std::fmt::Debug + Eq + std::hash::Hash);
variants!(Operator {
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    Min,
    Max,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Less,
    AtMost,
    Equal,
    And,
    Or,
    Not,
    Select,
    Abs,
    Function(&'static str)
});

implements!(Type: Copy + std::fmt::Debug + Eq + std::hash::Hash);
variants!(Type { Bool, Int(u32), UInt(u32), Float });
const _: Type = Type::INDEX;

implements!(Value: Clone + std::fmt::Debug);
methods!(Value {
    fn int(value: i64) -> Value;
    fn float(value: f64) -> Value;
    fn var(name: &str) -> Value;
    fn rvar(rdom: RdomId, dimension: usize) -> Value;
    fn size(size: Expr) -> Value;
    fn scalar(name: &str, ty: Type) -> Value;
    fn cast(this: &Value, ty: Type) -> affine::Result<Value>;
    fn apply(operator: Operator, operands: Vec<Value>) -> affine::Result<Value>;
    fn ty(this: &Value) -> Type;
    fn as_int(this: &Value) -> Option<i64>;
    fn as_size(this: &Value) -> Option<Expr>;
    fn as_rvar(this: &Value) -> Option<(RdomId, usize)>;
    fn as_var(this: &Value) -> Option<&Name>;
});
