//! A float whose exponent has 32 more bits, since the number of shortest paths across a grid passes the range of `f64`.

use bytemuck::{Pod, Zeroable};

const STEP: f64 = f64::from_bits((1023 + 256) << 52);

/// `number` · 2^(256 · `scale`), which is not negative.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
pub(super) struct Wide {
    number: f64,
    scale: i32,
}

impl Wide {
    pub const ZERO: Self = Self { number: 0.0, scale: i32::MIN / 2 };
    pub const ONE: Self = Self { number: 1.0, scale: 0 };

    #[inline]
    pub fn is_zero(self) -> bool {
        self.number == 0.0
    }

    #[inline(always)]
    fn at_scale(self, scale: i32) -> f64 {
        if self.scale == scale { self.number } else { self.number * STEP.powi((self.scale - scale).clamp(-3, 3)) }
    }

    /// The sum of the terms that are not zero, in their order.
    #[inline(always)]
    pub fn sum(mut terms: impl Iterator<Item = Self>) -> Self {
        let Some(first) = terms.next() else { return Self::ZERO };
        let sum = terms.fold(first, |sum, term| {
            let scale = sum.scale.max(term.scale);
            Self { number: sum.at_scale(scale) + term.at_scale(scale), scale }
        });
        if sum.number > STEP { Self { number: sum.number / STEP, scale: sum.scale + 1 } } else { sum }
    }

    /// The product, if that is within the range of `f64`.
    #[inline(always)]
    pub fn times(self, other: Self) -> f64 {
        if other.is_zero() {
            0.0
        } else {
            Self { number: self.number * other.number, scale: self.scale + other.scale }.at_scale(0)
        }
    }

    /// `number` over this.
    #[inline(always)]
    pub fn dividing(self, number: f64) -> Self {
        Self { number: number / self.number, scale: -self.scale }
    }
}
