//! Edge weights, kept in the narrowest type that holds them all exactly.

use std::borrow::Cow;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use crate::Buffer;

/// Whether a number can be a weight: it is finite and not negative.
#[inline]
pub fn is_weight(number: f64) -> bool {
    (0.0..=f64::MAX).contains(&number)
}

/// The types that weights are kept in, narrowest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum WeightWidth {
    /// No weights: every edge weighs 1.
    #[default]
    None,
    /// Whole numbers up to 255.
    Byte,
    /// `f32`.
    Single,
    /// `f64`.
    Double,
}

impl WeightWidth {
    /// The narrowest type that holds all of these exactly.
    pub fn of(weights: &[f64]) -> Self {
        // Adding 2^52 leaves a whole number in the low bits; unlike a cast, it is done on vectors.
        let is_byte = |weight: f64| f64::from((weight + (1u64 << 52) as f64).to_bits() as u8) == weight;
        if weights.iter().fold(true, |all, &weight| all & is_byte(weight)) {
            Self::Byte
        } else if weights.iter().fold(true, |all, &weight| all & (f64::from(weight as f32) == weight)) {
            Self::Single
        } else {
            Self::Double
        }
    }
}

/// The weights of a run of edges.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Weights {
    /// Every edge weighs 1.
    #[default]
    None,
    /// See [`WeightWidth::Byte`].
    Byte(Buffer<u8>),
    /// See [`WeightWidth::Single`].
    Single(Buffer<f32>),
    /// See [`WeightWidth::Double`].
    Double(Buffer<f64>),
}

macro_rules! with_buffer {
    ($weights:expr, $buffer:ident => $body:expr, else $none:expr) => {
        match $weights {
            Weights::None => $none,
            Weights::Byte($buffer) => $body,
            Weights::Single($buffer) => $body,
            Weights::Double($buffer) => $body,
        }
    };
}

impl Weights {
    /// Room for `len` weights.
    pub fn zeroed(width: WeightWidth, len: usize) -> Self {
        match width {
            WeightWidth::None => Self::None,
            WeightWidth::Byte => Self::Byte(Buffer::for_edges(len)),
            WeightWidth::Single => Self::Single(Buffer::for_edges(len)),
            WeightWidth::Double => Self::Double(Buffer::for_edges(len)),
        }
    }

    /// Weights that fit a width.
    pub fn of(width: WeightWidth, weights: &[f64]) -> Self {
        let mut kept = Self::zeroed(width, weights.len());
        kept.store(0, weights);
        kept
    }

    /// The type that they are kept in.
    pub fn width(&self) -> WeightWidth {
        match self {
            Self::None => WeightWidth::None,
            Self::Byte(_) => WeightWidth::Byte,
            Self::Single(_) => WeightWidth::Single,
            Self::Double(_) => WeightWidth::Double,
        }
    }

    /// The weight at a position.
    #[inline]
    pub fn get(&self, position: usize) -> f64 {
        with_buffer!(self, buffer => buffer[position].value(), else 1.0)
    }

    /// Stores weights, which must fit the width, from a position on.
    pub fn store(&mut self, start: usize, weights: &[f64]) {
        fn store<W: Weight>(slots: &mut [W], weights: &[f64]) {
            slots.iter_mut().zip(weights).for_each(|(slot, &weight)| *slot = W::narrowed(weight));
        }
        with_buffer!(self, buffer => store(&mut buffer[start..], weights), else ());
    }

    /// Forgets all but the first `len`.
    pub fn truncate(&mut self, len: usize) {
        with_buffer!(self, buffer => buffer.truncate(len), else ());
    }

    /// The first `len` weights in a type that is at least as wide as theirs.
    pub(crate) fn widened<W: Weight>(&self, len: usize) -> Cow<'_, [W]> {
        W::unwrap(self).map_or_else(|| (0..len).map(|position| W::narrowed(self.get(position))).collect(), Cow::from)
    }

    /// The sum of 256 times the binary logarithms of the positive weights, roughly, and their count. Being whole
    /// numbers, they add up the same in any order.
    pub fn log_sum(&self) -> (u64, u64) {
        fn log_sum<W: Weight>(weights: &[W]) -> (u64, u64) {
            let logs = weights.iter().map(|weight| weight.value().to_bits() >> 44);
            logs.fold((0, 0), |(sum, count), log| (sum + log, count + u64::from(log > 0)))
        }
        with_buffer!(self, buffer => log_sum(buffer), else (0, 0))
    }

    /// The geometric mean that a [`Self::log_sum`] stands for, or 1 if it counted nothing.
    pub fn typical((sum, count): (u64, u64)) -> f64 {
        sum.checked_div(count).map_or(1.0, |log| f64::from_bits(log << 44))
    }
}

/// A type that weights are kept in.
pub trait Weight: Pod + Send + Sync {
    /// The weight.
    fn value(self) -> f64;
    /// Keeps a weight that this type holds exactly.
    fn narrowed(weight: f64) -> Self;
    /// Hides the type.
    fn wrap(weights: Buffer<Self>) -> Weights;
    /// The weights, if they are kept in this type.
    fn unwrap(weights: &Weights) -> Option<&[Self]>;
}

impl Weight for () {
    #[inline]
    fn value(self) -> f64 {
        1.0
    }

    fn narrowed(_: f64) {}

    fn wrap(_: Buffer<()>) -> Weights {
        Weights::None
    }

    fn unwrap(_: &Weights) -> Option<&[()]> {
        Some(&[(); usize::MAX])
    }
}

macro_rules! weight {
    ($($kept:ty => $variant:ident),*) => {$(
        impl Weight for $kept {
            #[inline]
            fn value(self) -> f64 {
                self.into()
            }

            #[inline]
            fn narrowed(weight: f64) -> Self {
                weight as $kept
            }

            fn wrap(weights: Buffer<Self>) -> Weights {
                Weights::$variant(weights)
            }

            fn unwrap(weights: &Weights) -> Option<&[Self]> {
                if let Weights::$variant(buffer) = weights { Some(buffer) } else { None }
            }
        }
    )*};
}

weight!(u8 => Byte, f32 => Single, f64 => Double);
