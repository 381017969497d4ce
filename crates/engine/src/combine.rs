//! Combiners and aggregators. Both are types whose values merge to the same result in any order and grouping.

use bytemuck::{Pod, Zeroable};
use pregolya_graph::FloatSum;
use serde::{Deserialize, Serialize, Serializer};

/// A value that merges with others of its type.
///
/// Implementing this declares that `combine` is exactly associative and commutative, and that `identity` changes
/// nothing. The engine then merges in whatever order is fastest. A sum of plain floats is not associative: use
/// [`BoundedSum`] or [`ExactSum`](crate::ExactSum). A tuple combines each of its parts, and serves as an aggregate.
pub trait Combine: Sized {
    /// The result of combining nothing.
    fn identity() -> Self;

    /// Merges `other` into this value.
    fn combine(&mut self, other: Self);

    /// As an aggregate, what the next superstep starts from: nothing, unless it is [`Sticky`].
    fn carried(&self) -> Self {
        Self::identity()
    }

    /// The two values, merged.
    #[inline]
    fn combined(mut self, other: Self) -> Self {
        self.combine(other);
        self
    }
}

/// A number that [`Min`] and [`Max`] can hold. Floats are in their total order, in which −0 is below 0.
pub trait Extreme: Copy {
    /// The identity of a maximum.
    const LOWEST: Self;
    /// The identity of a minimum.
    const HIGHEST: Self;
    /// Whether this is the lower of the two.
    fn is_below(self, other: Self) -> bool;
}

/// The least value.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Min<T>(pub T);

/// The greatest value.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Max<T>(pub T);

/// A sum of integers, which wraps around: it is right whenever the total fits.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Sum<T>(pub T);

/// An aggregate over all supersteps so far, instead of the last alone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sticky<T>(pub T);

impl<T: Extreme> Combine for Min<T> {
    #[inline]
    fn identity() -> Self {
        Self(T::HIGHEST)
    }

    #[inline]
    fn combine(&mut self, other: Self) {
        self.0 = std::hint::select_unpredictable(other.0.is_below(self.0), other.0, self.0);
    }
}

impl<T: Extreme> Combine for Max<T> {
    #[inline]
    fn identity() -> Self {
        Self(T::LOWEST)
    }

    #[inline]
    fn combine(&mut self, other: Self) {
        self.0 = std::hint::select_unpredictable(self.0.is_below(other.0), other.0, self.0);
    }
}

impl<T: Combine + Clone> Combine for Sticky<T> {
    fn identity() -> Self {
        Self(T::identity())
    }

    #[inline]
    fn combine(&mut self, other: Self) {
        self.0.combine(other.0);
    }

    fn carried(&self) -> Self {
        self.clone()
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Extreme for $integer {
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;

            #[inline]
            fn is_below(self, other: Self) -> bool {
                self < other
            }
        }

        impl Combine for Sum<$integer> {
            #[inline]
            fn identity() -> Self {
                Self(0)
            }

            #[inline]
            fn combine(&mut self, other: Self) {
                self.0 = self.0.wrapping_add(other.0);
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128);

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Extreme for $float {
            const LOWEST: Self = Self::NEG_INFINITY;
            const HIGHEST: Self = Self::INFINITY;

            #[inline]
            fn is_below(self, other: Self) -> bool {
                self.total_cmp(&other).is_lt()
            }
        }
    )*};
}

floats!(f32, f64);

/// As a [`Max`] this is "any", and as a [`Min`] it is "all".
impl Extreme for bool {
    const LOWEST: Self = false;
    const HIGHEST: Self = true;

    #[inline]
    fn is_below(self, other: Self) -> bool {
        !self & other
    }
}

impl Combine for () {
    fn identity() {}

    #[inline]
    fn combine(&mut self, (): ()) {}
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<$($part: Combine),*> Combine for ($($part,)*) {
            #[inline]
            fn identity() -> Self {
                ($($part::identity(),)*)
            }

            #[inline]
            fn combine(&mut self, other: Self) {
                $(self.$index.combine(other.$index);)*
            }

            fn carried(&self) -> Self {
                ($(self.$index.carried(),)*)
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// A sum of floats that are not negative, with a total below 2^`BITS`. It is 64-bit fixed point inside, so it is as
/// fast as a float sum and the same in any order. Each term is rounded down to a multiple of 2^(`BITS` − 64), and must
/// itself be below half the bound.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Deserialize)]
#[repr(transparent)]
pub struct BoundedSum<const BITS: u32>(u64);

impl<const BITS: u32> BoundedSum<BITS> {
    const ONE: f64 = (1u128 << (64 - BITS)) as f64;

    /// One term. If it is out of range or not a number, the sum has no value.
    #[inline]
    pub fn new(term: f64) -> Self {
        Self(crate::truncate::below_2_63(term * Self::ONE).unwrap_or(u64::MAX))
    }

    /// The sum, unless it or a term was out of range.
    #[inline]
    pub fn get(self) -> Option<f64> {
        (self.0 != u64::MAX).then_some(self.0 as f64 / Self::ONE)
    }
}

impl<const BITS: u32> Combine for BoundedSum<BITS> {
    #[inline]
    fn identity() -> Self {
        Self(0)
    }

    #[inline]
    fn combine(&mut self, other: Self) {
        self.0 = self.0.saturating_add(other.0);
    }
}

/// To a person it is its value.
impl<const BITS: u32> Serialize for BoundedSum<BITS> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { self.get().serialize(serializer) } else { self.0.serialize(serializer) }
    }
}

impl Combine for FloatSum {
    #[inline]
    fn identity() -> Self {
        Self::zeroed()
    }

    #[inline]
    fn combine(&mut self, other: Self) {
        self.merge(other);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bounded_sum_reports_overflow_instead_of_wrapping() {
        let sum = |terms: &[f64]| terms.iter().map(|&term| BoundedSum::<2>::new(term)).reduce(Combine::combined)?.get();
        assert_eq!(sum(&[1.5, 1.25, 1.0]), Some(3.75));
        for terms in [&[1.5, 1.5, 1.5, 0.0][..], &[2.0], &[0.5, -0.25], &[f64::NAN]] {
            assert_eq!(sum(terms), None, "{terms:?}");
        }
    }

    #[test]
    fn only_the_sticky_part_of_an_aggregate_is_carried() {
        assert_eq!((Sum(3u64), Sticky(Max(4i32))).carried(), (Sum(0), Sticky(Max(4))));
    }
}
