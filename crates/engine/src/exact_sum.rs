//! A float sum without rounding error, for terms of any sign and size.

use serde::{Deserialize, Serialize, Serializer};

use crate::Combine;

/// The exact sum of `f64` terms, rounded once when it is read. It is slower than a [`BoundedSum`](crate::BoundedSum).
#[derive(Clone, Debug, Default, Deserialize)]
pub struct ExactSum {
    /// The power of 2^32, counted from 2^−1074, that the first digit stands for.
    lowest: usize,
    /// Signed digits in base 2^32, with no carries made; 2^95 terms fit.
    digits: Vec<i128>,
    /// The sum of the terms that are not finite.
    special: f64,
}

impl ExactSum {
    /// One term.
    pub fn new(term: f64) -> Self {
        if !term.is_finite() || term == 0.0 {
            return Self { special: term + 0.0, ..Self::default() };
        }
        let (exponent, fraction) = ((term.to_bits() >> 52 & 0x7ff) as usize, term.to_bits() & ((1 << 52) - 1));
        let place = exponent.max(1) - 1;
        let aligned = i128::from(fraction | u64::from(exponent > 0) << 52) << (place % 32);
        let digits = [0, 32, 64].map(|shift| (aligned >> shift & 0xffff_ffff) * term.signum() as i128);
        Self { lowest: place / 32, digits: digits.into(), special: 0.0 }
    }

    /// The float nearest to the sum.
    pub fn get(&self) -> f64 {
        if self.special != 0.0 {
            return if self.special.is_nan() { f64::NAN } else { self.special };
        }
        let (digits, sign) =
            self.magnitude(1).map_or_else(|| (self.magnitude(-1).unwrap_or_default(), -1.0), |digits| (digits, 1.0));
        let Some(top) = digits.iter().rposition(|&digit| digit != 0) else { return 0.0 };
        // Three digits hold more than a float keeps; one low bit for all the rest makes ties round rightly.
        let low = top.saturating_sub(2);
        let head = digits[low..=top].iter().rev().fold(0u128, |head, &digit| head << 32 | u128::from(digit));
        let head = head | u128::from(digits[..low].iter().any(|&digit| digit != 0));
        let scale = 32 * (self.lowest + low) as i32 - 1074;
        sign * head as f64 * 2f64.powi(scale / 2) * 2f64.powi(scale - scale / 2)
    }

    /// The digits of the sum times `sign`, with carries made, unless that is negative.
    fn magnitude(&self, sign: i128) -> Option<Vec<u32>> {
        let mut carry = 0;
        let digits = self.digits.iter().chain(&[0; 4]).map(|digit| {
            let sum = sign * digit + carry;
            carry = sum >> 32;
            sum as u32
        });
        Some(digits.collect()).filter(|_| carry == 0)
    }
}

/// To a person it is its value.
impl Serialize for ExactSum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { lowest, digits, special } = self;
        if serializer.is_human_readable() {
            self.get().serialize(serializer)
        } else {
            (lowest, digits, special).serialize(serializer)
        }
    }
}

impl PartialEq for ExactSum {
    fn eq(&self, other: &Self) -> bool {
        self.get().to_bits() == other.get().to_bits()
    }
}

impl Combine for ExactSum {
    fn identity() -> Self {
        Self::default()
    }

    fn combine(&mut self, mut other: Self) {
        let special = self.special + other.special;
        if self.digits.is_empty() || !other.digits.is_empty() && other.lowest < self.lowest {
            std::mem::swap(self, &mut other);
        }
        self.special = special;
        if !other.digits.is_empty() {
            let offset = other.lowest - self.lowest;
            self.digits.resize(self.digits.len().max(offset + other.digits.len()), 0);
            self.digits[offset..].iter_mut().zip(other.digits).for_each(|(digit, more)| *digit += more);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(terms: &[f64]) -> f64 {
        let add = |terms: &mut dyn Iterator<Item = &f64>| {
            terms.fold(ExactSum::identity(), |sum, &term| sum.combined(ExactSum::new(term))).get()
        };
        assert_eq!(add(&mut terms.iter()).to_bits(), add(&mut terms.iter().rev()).to_bits());
        add(&mut terms.iter())
    }

    #[test]
    fn nothing_is_lost_to_rounding() {
        assert_eq!(sum(&[]), 0.0);
        assert_eq!(sum(&[0.1; 10]), 1.0);
        assert_eq!(sum(&[1e300, -5e-324, 0.0, -1e300]), -5e-324);
        assert_eq!(sum(&[f64::MAX, f64::MAX, -f64::MAX]), f64::MAX);
        assert_eq!(sum(&[f64::MAX, f64::MAX]), f64::INFINITY);
        assert_eq!(sum(&[1.0, f64::EPSILON / 2.0]), 1.0);
        assert_eq!(sum(&[1.0, f64::EPSILON / 2.0, 1e-200]), 1.0 + f64::EPSILON);
        assert!(sum(&[f64::INFINITY, 1.0, f64::NEG_INFINITY]).is_nan());
    }
}
