//! The types of single numbers. Every number is held in an `i64`: an integer with its sign extended, so that `true`
//! is -1, and a float as the bits of the `f64` that has its value.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Index,
    Integer(u8),
    Float(FloatFormat),
    /// Such as `complex<f32>` or `f8E5M2`. Its values can be moved and compared, but not computed.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FloatFormat {
    exponent_bits: u8,
    fraction_bits: u8,
}

const FLOATS: [(&str, FloatFormat); 4] = [
    ("f16", FloatFormat { exponent_bits: 5, fraction_bits: 10 }),
    ("bf16", FloatFormat { exponent_bits: 8, fraction_bits: 7 }),
    ("f32", FloatFormat { exponent_bits: 8, fraction_bits: 23 }),
    ("f64", FloatFormat { exponent_bits: 11, fraction_bits: 52 }),
];

pub(crate) fn float(number: i64) -> f64 {
    f64::from_bits(number.cast_unsigned())
}

/// All NaNs are one number.
pub(crate) fn from_float(value: f64) -> i64 {
    if value.is_nan() { f64::NAN } else { value }.to_bits().cast_signed()
}

impl FloatFormat {
    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The distance from 1 to the next number.
    pub(super) fn epsilon(self) -> f64 {
        0.5_f64.powi(self.fraction_bits.into())
    }

    /// The nearest number of this format, with ties to even.
    pub(super) fn round(self, value: f64) -> i64 {
        if self.fraction_bits == 52 || !value.is_finite() {
            return from_float(value);
        }
        let exponent = ((value.to_bits() >> 52) & 0x7ff) as i32 - 1023;
        let spacing = 2_f64.powi(exponent.max(1 - self.bias())) * self.epsilon();
        let rounded = (value / spacing).round_ties_even() * spacing;
        from_float(if rounded.abs() < 2_f64.powi(self.bias() + 1) { rounded } else { value * f64::INFINITY })
    }

    /// The number that has this bit pattern, as `0xFF800000 : f32` has minus infinity.
    fn decode(self, pattern: u64) -> i64 {
        if self.fraction_bits == 52 {
            return from_float(f64::from_bits(pattern));
        }
        let field = |low: u8, bits: u8| (pattern >> low) & ((1 << bits) - 1);
        let fraction = field(0, self.fraction_bits) as f64 * self.epsilon();
        let magnitude = match field(self.fraction_bits, self.exponent_bits) as i32 {
            0 => fraction * 2_f64.powi(1 - self.bias()),
            exponent if exponent <= 2 * self.bias() => (1.0 + fraction) * 2_f64.powi(exponent - self.bias()),
            _ if fraction == 0.0 => f64::INFINITY,
            _ => f64::NAN,
        };
        from_float(if field(self.fraction_bits + self.exponent_bits, 1) == 1 {
            -magnitude
        } else {
            magnitude
        })
    }
}

impl Scalar {
    pub(crate) const BOOL: Scalar = Scalar::Integer(1);

    pub(crate) fn named(name: &str) -> Scalar {
        let bits = name.strip_prefix('i').and_then(|bits| bits.parse().ok());
        match (name, bits) {
            ("index", _) => Scalar::Index,
            (_, Some(bits @ 1..=64)) => Scalar::Integer(bits),
            _ => {
                FLOATS.iter().find(|(own, _)| *own == name).map_or(Scalar::Other, |(_, f)| Scalar::Float(*f))
            }
        }
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Scalar::Index | Scalar::Integer(_))
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Scalar::Float(_))
    }

    pub(crate) fn bits(self) -> u32 {
        match self {
            Scalar::Integer(bits) => bits.into(),
            Scalar::Float(format) => (1 + format.exponent_bits + format.fraction_bits).into(),
            Scalar::Index | Scalar::Other => 64,
        }
    }

    /// The integer of this type that has the same low bits: 200 is -56 in `i8`.
    pub(super) fn wrap(self, value: i64) -> i64 {
        let unused = 64 - self.bits();
        value << unused >> unused
    }

    pub(super) fn unsigned(self, number: i64) -> u64 {
        number.cast_unsigned() & (u64::MAX >> (64 - self.bits()))
    }

    /// `numerator / denominator` in a float type, and the numerator in any other.
    pub(crate) fn number(self, numerator: i64, denominator: i64) -> i64 {
        match self {
            Scalar::Float(format) => format.round(numerator as f64 / denominator as f64),
            _ => self.wrap(numerator),
        }
    }

    /// A literal as MLIR writes it: `7`, `true`, `1.5e+00`, or a float's bits in hexadecimal.
    pub(crate) fn parse(self, text: &str) -> Option<i64> {
        let (is_negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
        let hexadecimal = digits.strip_prefix("0x").map(|digits| u64::from_str_radix(digits, 16).ok());
        match (self, text) {
            (Scalar::Other, _) => None,
            (Scalar::Float(format), _) => match hexadecimal {
                Some(pattern) => pattern.filter(|_| !is_negative).map(|pattern| format.decode(pattern)),
                None => text.parse().ok().map(|value| format.round(value)),
            },
            (_, "true") => Some(-1),
            (_, "false") => Some(0),
            _ => {
                let magnitude = hexadecimal.unwrap_or_else(|| digits.parse().ok())?.cast_signed();
                Some(self.wrap(if is_negative { magnitude.wrapping_neg() } else { magnitude }))
            }
        }
    }

    pub(crate) fn show(self, number: i64) -> String {
        match self {
            Scalar::Float(format) if format.fraction_bits < 52 => format!("{:?}", float(number) as f32),
            Scalar::Float(_) => format!("{:?}", float(number)),
            Scalar::BOOL => (number != 0).to_string(),
            _ => number.to_string(),
        }
    }
}
