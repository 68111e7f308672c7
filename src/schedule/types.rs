//! The types of values, and how Halide brings two of them to one.

/// The type of a value, or of the elements of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// In arithmetic it is an unsigned integer of one bit.
    Bool,
    /// A signed integer of this many bits.
    Int(u32),
    /// An unsigned integer of this many bits.
    UInt(u32),
    /// A float of 32 bits.
    Float,
    /// IEEE's float of 16 bits.
    Float16,
    /// The upper 16 bits of a `Float`.
    BFloat16,
    /// A float of 64 bits.
    Double,
}

impl Type {
    /// The type of variables, sizes and indices.
    pub const INDEX: Type = Type::Int(32);

    /// The least and greatest value, for the types that Halide takes to bound an index: those narrower than one.
    pub(crate) fn range(self) -> Option<(i64, i64)> {
        self.limits().filter(|_| self.bits() < 32)
    }

    /// The least and greatest value of an integer type, as far as they fit an `i64`.
    pub(crate) fn limits(self) -> Option<(i64, i64)> {
        match self {
            Type::Bool => Some((0, 1)),
            Type::UInt(bits @ 1..=64) => Some((0, i64::MAX >> 63u32.saturating_sub(bits))),
            Type::Int(bits @ 1..=64) => Some((i64::MIN >> (64 - bits), i64::MAX >> (64 - bits))),
            _ => None,
        }
    }

    pub(crate) fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::Int(bits) | Type::UInt(bits) => bits,
            Type::Float16 | Type::BFloat16 => 16,
            Type::Float => 32,
            Type::Double => 64,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        !self.is_int() && !self.is_uint()
    }

    pub(crate) fn is_int(self) -> bool {
        matches!(self, Type::Int(_))
    }

    pub(crate) fn is_uint(self) -> bool {
        matches!(self, Type::UInt(_) | Type::Bool)
    }

    /// The same kind of number at another width. A float takes the nearest width that exists.
    pub(crate) fn with_bits(self, bits: u32) -> Type {
        match (self, bits) {
            _ if bits == self.bits() => self,
            (Type::Int(_), _) => Type::Int(bits),
            (Type::UInt(_), 1) => Type::Bool,
            (Type::UInt(_) | Type::Bool, _) => Type::UInt(bits),
            (_, ..=16) => Type::Float16,
            (_, ..=32) => Type::Float,
            _ => Type::Double,
        }
    }

    /// Twice as wide, up to 64 bits.
    pub(crate) fn widened(self) -> Type {
        self.with_bits(self.bits().clamp(4, 32) * 2)
    }

    /// The type of a magnitude: `abs` of an `int8` is a `uint8`.
    pub(crate) fn unsigned(self) -> Type {
        if let Type::Int(bits) = self { Type::UInt(bits) } else { self }
    }

    /// The type of a sum of the two: a float wins, then the wider one, and one signed operand makes it signed.
    pub(crate) fn joined(self, other: Type) -> Type {
        let wider = if self.bits() > other.bits() { self } else { other };
        match (self.is_float(), other.is_float()) {
            (true, false) => self,
            (false, true) => other,
            _ if self.is_int() || other.is_int() => Type::Int(wider.bits()),
            _ => wider,
        }
    }

    /// As Halide prints it: `uint8`, `float32`.
    pub(crate) fn name(self) -> String {
        match self {
            Type::Bool => "bool".to_owned(),
            Type::Int(bits) => format!("int{bits}"),
            Type::UInt(bits) => format!("uint{bits}"),
            Type::BFloat16 => "bfloat16".to_owned(),
            _ => format!("float{}", self.bits()),
        }
    }
}
