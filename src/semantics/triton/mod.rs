//! The encoding that one of Triton's attributes stands for, in both kinds of file.

use std::sync::Arc;

use itertools::Itertools;

use super::diagnostic::{Code, Diagnostic, Severity};
use crate::gpu::triton::{Blocked, Encoding, Fault, Mfma, Mma, NvmmaShared, Scheme, SwizzledShared};
use crate::syntax::triton::{Attribute, Field, FieldValue};
use crate::text::Span;

/// Why an attribute gives no encoding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum NoEncoding {
    Invalid(Span, String),
    /// Triton may well accept it.
    NotModelled(Span, String),
    /// An alias in it has none, which is reported where that is defined.
    Inherited(String),
}

impl NoEncoding {
    pub(crate) fn of_fault(fault: Fault, span: Span) -> NoEncoding {
        match fault {
            Fault::Invalid { message, .. } => NoEncoding::Invalid(span, message),
            Fault::NotModelled(reason) => {
                NoEncoding::NotModelled(span, format!("this encoding is not analysed: {reason}"))
            }
        }
    }

    pub(crate) fn diagnostic(&self) -> Option<Diagnostic> {
        match self {
            NoEncoding::Invalid(span, message) => Some(Diagnostic::new(Code::BadLayout, *span, message)),
            NoEncoding::NotModelled(span, message) => Some(Diagnostic {
                severity: Severity::Information,
                ..Diagnostic::new(Code::BadLayout, *span, message)
            }),
            NoEncoding::Inherited(_) => None,
        }
    }

    pub(crate) fn reason(&self) -> String {
        match self {
            NoEncoding::Invalid(_, message) | NoEncoding::NotModelled(_, message) => message.clone(),
            NoEncoding::Inherited(alias) => format!("`{alias}` is no encoding that is known here"),
        }
    }
}

type Read<T> = Result<T, NoEncoding>;
/// What an alias at a place stands for.
pub(crate) type Aliases<'a> = &'a dyn Fn(&str, Span) -> Read<Arc<Encoding>>;

const KINDS: &[&str] = &[
    "blocked",
    "slice",
    "nvidia_mma",
    "amd_mfma",
    "dot_op",
    "linear",
    "swizzled_shared",
    "amd_rotating_shared",
    "nvmma_shared",
    "shared",
];

pub(crate) fn encoding(attribute: &Attribute<'_>, aliases: Aliases<'_>) -> Read<Arc<Encoding>> {
    let (name, place) = (attribute.name, attribute.name_span);
    if !KINDS.contains(&attribute.kind()) {
        // Any further from a known name, it may well be another of Triton's: `amd_wmma` is no slip for `amd_mfma`.
        let meant = KINDS
            .iter()
            .find(|kind| strsim::damerau_levenshtein(kind, attribute.kind()) == 1)
            .map(|kind| format!("; did you mean `{kind}`?"));
        let message = format!(
            "the encoding `{name}` is not known, so what uses it is not analysed{}",
            meant.unwrap_or_default()
        );
        return Err(NoEncoding::NotModelled(place, message));
    }
    let written =
        attribute.fields.as_ref().map_err(|(span, message)| NoEncoding::Invalid(*span, message.clone()))?;
    let mut fields = Fields { attribute, unread: written.iter().collect(), aliases };
    let read = fields.scheme().and_then(|scheme| Ok((scheme, fields.blocks()?)));
    // Another version of Triton may have a field of its own, also in place of one that is missing here.
    if let Some(Field { name: field, span, .. }) =
        fields.unread.iter().find(|field| read.is_ok() || !FIELDS.contains(&field.name))
    {
        if written.iter().filter(|other| other.name == *field).count() > 1 {
            return Err(NoEncoding::Invalid(*span, format!("`{field}` is given twice")));
        }
        let message = format!(
            "the field `{field}` of `{name}` is not known, so what uses this encoding is not analysed"
        );
        return Err(NoEncoding::NotModelled(*span, message));
    }
    let (scheme, blocks) = read?;
    Encoding::new(scheme, blocks).map(Arc::new).map_err(|fault| {
        let culprit = if let Fault::Invalid { field, .. } = fault { field } else { None };
        NoEncoding::of_fault(
            fault,
            written.iter().find(|field| Some(field.name) == culprit).map_or(place, |field| field.span),
        )
    })
}

/// All that [`Fields`] reads.
#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "sizePerThread", "threadsPerWarp", "warpsPerCTA", "order", "dim", "parent", "version", "versionMajor", "versionMinor",
    "instrShape", "isTransposed", "tilesPerWarp", "elementBitWidth", "opIdx", "kWidth", "register", "lane", "warp", "block",
    "vec", "perPhase", "maxPhase", "hasLeadingOffset", "swizzlingByteWidth", "transposed", "fp4Padded", "rank", "CGALayout",
    "CTAsPerCGA", "CTASplitNum", "CTAOrder",
];

struct Fields<'a> {
    attribute: &'a Attribute<'a>,
    unread: Vec<&'a Field<'a>>,
    aliases: Aliases<'a>,
}

impl<'a> Fields<'a> {
    fn scheme(&mut self) -> Read<Scheme> {
        Ok(match self.attribute.kind() {
            "blocked" => Scheme::Blocked(Blocked {
                size_per_thread: self.get("sizePerThread")?,
                threads_per_warp: self.get("threadsPerWarp")?,
                warps: self.get("warpsPerCTA")?,
                order: self.get("order")?,
            }),
            "slice" => Scheme::Slice { dim: self.get("dim")?, parent: self.parent()? },
            "nvidia_mma" => Scheme::Mma(Mma {
                version: self.get("versionMajor")?,
                minor_version: self.optional("versionMinor")?.unwrap_or(0),
                warps: self.get("warpsPerCTA")?,
                instruction: self.optional("instrShape")?.unwrap_or_default(),
            }),
            "amd_mfma" => {
                let warps: Vec<i64> = self.get("warpsPerCTA")?;
                self.optional::<i64>("versionMinor")?;
                Scheme::Mfma(Mfma {
                    version: self.optional("version")?.or(self.optional("versionMajor")?).unwrap_or(0),
                    instruction: self.get("instrShape")?,
                    is_transposed: self.optional("isTransposed")?.unwrap_or(false),
                    tiles_per_warp: self.optional("tilesPerWarp")?.unwrap_or(vec![1; warps.len()]),
                    element_bits: self.optional("elementBitWidth")?.unwrap_or(32),
                    warps,
                })
            }
            "dot_op" => Scheme::DotOperand {
                operand: self.get("opIdx")?,
                k_width: self.optional("kWidth")?.unwrap_or(0),
                parent: self.parent()?,
            },
            "linear" => Scheme::Linear([
                self.get("register")?,
                self.get("lane")?,
                self.get("warp")?,
                self.get("block")?,
            ]),
            "nvmma_shared" => Scheme::NvmmaShared(NvmmaShared {
                swizzle_bytes: self.get("swizzlingByteWidth")?,
                is_transposed: self.optional("transposed")?.unwrap_or(false),
                element_bits: self.get("elementBitWidth")?,
                is_fp4_padded: self.optional("fp4Padded")?.unwrap_or(false),
                rank: self.optional("rank")?.or_else(|| self.rank_of_blocks()).unwrap_or(2),
            }),
            // In older versions, `shared` stood for both kinds.
            _ if self.optional("hasLeadingOffset")? == Some(true) => {
                let message = "with `hasLeadingOffset = true` this encoding is not known, so what uses it is not analysed";
                return Err(NoEncoding::NotModelled(self.attribute.name_span, message.into()));
            }
            kind => Scheme::SwizzledShared(SwizzledShared {
                is_rotating: kind == "amd_rotating_shared",
                vector: self.get("vec")?,
                per_phase: self.get("perPhase")?,
                max_phase: self.get("maxPhase")?,
                order: self.get("order")?,
            }),
        })
    }

    fn rank_of_blocks(&self) -> Option<i64> {
        self.unread.iter().find_map(|field| match (field.name, &field.value) {
            ("CTAOrder", FieldValue::List(dims)) => Some(dims.len() as i64),
            ("CGALayout", bases) => Some(<Vec<Vec<i64>>>::of(bases)?.first()?.len() as i64),
            _ => None,
        })
    }

    /// From `CGALayout`, or from the three fields that Triton printed before it had that one.
    fn blocks(&mut self) -> Read<Vec<Vec<i64>>> {
        if matches!(self.attribute.kind(), "slice" | "dot_op" | "linear") {
            return Ok(Vec::new());
        }
        let Some(counts) = self.optional::<Vec<i64>>("CTAsPerCGA")? else {
            return Ok(self.optional("CGALayout")?.unwrap_or_default());
        };
        let (splits, order): (Vec<i64>, Vec<i64>) = (self.get("CTASplitNum")?, self.get("CTAOrder")?);
        let fits = |(count, split): (&i64, &i64)| {
            (1..=*count).contains(split) && count.count_ones() + split.count_ones() == 2
        };
        let has_each_dim = order.iter().copied().sorted().eq(0..counts.len() as i64);
        if splits.len() != counts.len()
            || counts.len() > 16
            || !has_each_dim
            || !counts.iter().zip(&splits).all(fits)
        {
            let message = "`CTASplitNum` has to divide `CTAsPerCGA`, both in powers of two, and `CTAOrder` to name each dim once";
            return Err(NoEncoding::Invalid(self.attribute.name_span, message.into()));
        }
        let mut bases = Vec::new();
        for dim in order.into_iter().map(|dim| dim as usize) {
            for bit in 0..counts[dim].ilog2() {
                let mut image = vec![0; counts.len()];
                image[dim] = (1 << bit) % splits[dim];
                bases.push(image);
            }
        }
        Ok(bases)
    }

    fn take(&mut self, name: &str) -> Option<&'a Field<'a>> {
        let position = self.unread.iter().position(|field| field.name == name)?;
        Some(self.unread.remove(position))
    }

    fn missing(&self, name: &str) -> NoEncoding {
        NoEncoding::Invalid(
            self.attribute.name_span,
            format!("`{}` needs the field `{name}`", self.attribute.name),
        )
    }

    fn optional<T: FieldType>(&mut self, name: &str) -> Read<Option<T>> {
        let unfit = |span| NoEncoding::Invalid(span, format!("`{name}` has to be {}", T::NOUN));
        self.take(name).map(|field| T::of(&field.value).ok_or_else(|| unfit(field.span))).transpose()
    }

    fn get<T: FieldType>(&mut self, name: &str) -> Read<T> {
        self.optional(name)?.ok_or_else(|| self.missing(name))
    }

    fn parent(&mut self) -> Read<Arc<Encoding>> {
        let field = self.take("parent").ok_or_else(|| self.missing("parent"))?;
        match &field.value {
            FieldValue::Alias(name, span) => (self.aliases)(name, *span),
            FieldValue::Attribute(attribute) => encoding(attribute, self.aliases),
            _ => Err(NoEncoding::Invalid(field.span, "`parent` has to be an encoding".into())),
        }
    }
}

trait FieldType: Sized {
    const NOUN: &'static str;
    const LIST: &'static str = "a list of lists of integers";

    fn of(value: &FieldValue<'_>) -> Option<Self>;
}

impl FieldType for i64 {
    const NOUN: &'static str = "an integer";
    const LIST: &'static str = "a list of integers";

    fn of(value: &FieldValue<'_>) -> Option<i64> {
        if let FieldValue::Integer(number) = value { Some(*number) } else { None }
    }
}

impl FieldType for bool {
    const NOUN: &'static str = "`true` or `false`";

    fn of(value: &FieldValue<'_>) -> Option<bool> {
        if let FieldValue::Bool(truth) = value { Some(*truth) } else { None }
    }
}

impl<T: FieldType> FieldType for Vec<T> {
    const NOUN: &'static str = T::LIST;

    fn of(value: &FieldValue<'_>) -> Option<Vec<T>> {
        if let FieldValue::List(items) = value { items.iter().map(T::of).collect() } else { None }
    }
}
