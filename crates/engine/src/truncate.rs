//! A cast from float to integer with one range check instead of the several of `as`. This is the only `unsafe` code of
//! the crate.
#![allow(unsafe_code)]

/// The whole part of a float from 0 to below 2^63.
#[inline(always)]
pub(crate) fn below_2_63(number: f64) -> Option<u64> {
    // The bits of floats that are not negative order as the floats do; all others have higher bits.
    if number.to_bits() < ((1u64 << 63) as f64).to_bits() {
        // SAFETY: the number is finite and its whole part fits an `i64`, as was just checked.
        Some(unsafe { number.to_int_unchecked::<i64>() } as u64)
    } else {
        std::hint::cold_path();
        (number == 0.0).then_some(0)
    }
}
