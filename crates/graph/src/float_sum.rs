//! A sum of floats that has a fixed size.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize, Serializer};

/// A sum of up to 2^31 floats that does not depend on their order.
///
/// The range of `f64` is cut into bins of 32 bits at fixed places. The sum keeps the highest bin that any term reaches
/// and the two below it, with no carry between them, so what is dropped from a term never depends on when it came.
/// It keeps at least 64 bits below the leading one of the largest term.
#[derive(Clone, Copy, Debug, Pod, Zeroable, Deserialize)]
#[repr(C)]
pub struct FloatSum {
    top: u64,
    bins: [u64; 3],
}

impl FloatSum {
    /// Above all bins. Its three count the terms that are infinite, minus infinite, and no number.
    const NOT_FINITE: u64 = 100;

    /// A sum of one term.
    #[inline]
    pub fn new(term: f64) -> Self {
        if !term.is_finite() {
            return Self { top: Self::NOT_FINITE, bins: [term > 0.0, term < 0.0, term.is_nan()].map(u64::from) };
        }
        let (exponent, fraction) = (term.abs().to_bits() >> 52, term.to_bits() & ((1 << 52) - 1));
        let mantissa = fraction | u64::from(exponent > 0) << 52;
        // The term is `mantissa` times 2^(exponent − 1075), and its leading bit lies in bin `top`.
        let leading = exponent.max(1) + 52;
        let aligned = u128::from(mantissa) << (12 + leading % 32);
        let (top, sign) = (if mantissa == 0 { 0 } else { leading / 32 }, if term < 0.0 { u64::MAX } else { 1 });
        Self { top, bins: [64, 32, 0].map(|shift| u64::from((aligned >> shift) as u32).wrapping_mul(sign)) }
    }

    /// Adds another.
    #[inline]
    pub fn merge(&mut self, mut other: Self) {
        if other.top > self.top {
            std::mem::swap(self, &mut other);
        }
        let lower_by = (self.top - other.top).min(3) as usize;
        self.bins[lower_by..].iter_mut().zip(other.bins).for_each(|(bin, part)| *bin = bin.wrapping_add(part));
    }

    /// The sum, rounded to a float.
    pub fn get(self) -> f64 {
        match self.bins {
            [_, 0, 0] if self.top >= Self::NOT_FINITE => f64::INFINITY,
            [0, _, 0] if self.top >= Self::NOT_FINITE => f64::NEG_INFINITY,
            _ if self.top >= Self::NOT_FINITE => f64::NAN,
            bins => {
                self.scaled(
                    bins.iter().fold(0i128, |digits, &bin| (digits << 32).wrapping_add((bin as i64).into())) as f64
                )
            }
        }
    }

    /// The same for up to 2^32 terms that are finite and not negative.
    pub(crate) fn get_unsigned(self) -> f64 {
        self.scaled(self.bins.iter().fold(0u128, |digits, &bin| (digits << 32).wrapping_add(bin.into())) as f64)
    }

    fn scaled(self, digits: f64) -> f64 {
        // The scale may lie outside the range of `f64` when the sum does not, so it is applied in halves.
        let scale = self.top as i64 * 32 - 64 - 1075;
        let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
        digits * power(scale / 2) * power(scale - scale / 2)
    }
}

/// To a person it is its value.
impl Serialize for FloatSum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            self.get().serialize(serializer)
        } else {
            (self.top, self.bins).serialize(serializer)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(terms: impl Iterator<Item = f64>) -> f64 {
        let mut sum = FloatSum::zeroed();
        terms.for_each(|term| sum.merge(FloatSum::new(term)));
        sum.get()
    }

    #[test]
    fn one_term_comes_back_exactly() {
        for term in [0.0, 5e-324, 1e-310, f64::MIN_POSITIVE, 0.1, 1.0, 255.0, 1e300, f64::MAX, -0.1, f64::NEG_INFINITY]
        {
            assert_eq!(sum([term].into_iter()), term);
        }
    }

    #[test]
    fn the_order_of_terms_does_not_matter() {
        let terms = [1e16, 1.0, 1.0, 1e-30, 0.0, 1.0, 1.0];
        assert_eq!(sum(terms.into_iter()), 1e16 + 4.0);
        assert_eq!(sum(terms.into_iter().rev()), 1e16 + 4.0);
        assert_eq!(sum([1e16, -3.0, -1e16].into_iter()), -3.0);
        assert!(sum([f64::INFINITY, 1.0, f64::NEG_INFINITY].into_iter()).is_nan());
    }
}
