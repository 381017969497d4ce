//! Reads canonical decimal integers eight digits at a time.

use wide::{i16x8, i32x8, u8x16, u16x8};

const ONES: u64 = 0x0101_0101_0101_0101;

/// The value of an id that is a canonical decimal integer: from −2^63 to 2^64 − 1, with no plus sign, leading zero or
/// `-0`. Only these are written back exactly as they were typed.
#[inline(always)]
pub fn parse_integer(text: &[u8]) -> Option<i128> {
    match text {
        [b'1'..=b'9', ..] => magnitude(text).map(i128::from),
        [b'-', b'1'..=b'9', ..] => {
            magnitude(&text[1..]).filter(|&value| value <= 1 << 63).map(|value| -i128::from(value))
        }
        _ => (text == b"0").then_some(0),
    }
}

#[inline(always)]
fn magnitude(digits: &[u8]) -> Option<u64> {
    let (Some(&first), Some(&last)) = (digits.first_chunk(), digits.last_chunk()) else {
        return digits.iter().try_fold(0, |sum, byte| byte.is_ascii_digit().then(|| sum * 10 + u64::from(byte - b'0')));
    };
    let leading = |count: usize| values(first) << 1 << (63 - 8 * count);
    let (high, middle) = match digits.len() {
        len @ ..16 => (0, leading(len - 8)),
        len @ ..=20 => (leading(len - 16), values(*digits[len - 16..].first_chunk()?)),
        _ => return None,
    };
    if non_digits(high) | non_digits(middle) | non_digits(values(last)) != 0 {
        return None;
    }
    let [middle, low] = join_two([middle, values(last)]).map(u64::from);
    join(high).checked_mul(10u64.pow(16))?.checked_add(middle * 10u64.pow(8) + low)
}

/// The two canonical integers of up to eight digits that `bytes` starts with, with one separator between them, and
/// where the second ends.
#[inline(always)]
pub fn leading_pair(bytes: &[u8; 32], separator: u8) -> Option<([u32; 2], usize)> {
    let digits = |half: &[u8; 16]| {
        let values = u8x16::from_array(*half) - u8x16::splat(b'0');
        values.min(u8x16::splat(9)).simd_eq(values).to_bitmask()
    };
    let others = !(digits(bytes.first_chunk()?) | digits(bytes.last_chunk()?) << 16) | 0b11 << 30;
    let (gap, end) = (others.trailing_zeros() as usize, (others & (others - 1)).trailing_zeros() as usize);
    // Each is its number of digits less one.
    let (first, second) = (gap.wrapping_sub(1), end.wrapping_sub(gap + 2));
    if (first | second) >= 8 || bytes[first + 1] != separator {
        return None;
    }
    let word = |at: usize, len: usize| {
        let word = u64::from_le_bytes(*bytes[at..].first_chunk()?);
        (word as u8 != b'0' || len == 0).then_some(word << (56 - 8 * len))
    };
    Some((join_two([word(0, first)?, word(first + 2, second)?]), end))
}

/// The canonical integer of up to seven digits that a word of text starts with, and how many digits it has.
#[inline(always)]
pub fn leading_integer(word: [u8; 8]) -> Option<(u32, usize)> {
    let count = non_digits(values(word)).trailing_zeros() as usize / 8;
    let canonical = (1..8).contains(&count) && (word[0] != b'0' || count == 1);
    canonical.then(|| (join(values(word) << (64 - 8 * count)) as u32, count))
}

#[inline(always)]
fn values(word: [u8; 8]) -> u64 {
    u64::from_le_bytes(word) ^ (ONES * u64::from(b'0'))
}

/// The high bit of each byte above 9. A carry can only disturb the bytes after the first of those.
#[inline(always)]
fn non_digits(values: u64) -> u64 {
    (values.wrapping_add(ONES * 0x76) | values) & (ONES * 0x80)
}

/// The number whose digits are the bytes of a word, most significant first in memory.
#[inline(always)]
fn join(digits: u64) -> u64 {
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// As [`join`], for two words in one vector. Only the low half of each byte counts.
#[inline(always)]
fn join_two(words: [u64; 2]) -> [u32; 2] {
    let digits = bytemuck::cast::<_, u16x8>(words) & u16x8::splat(0x0f0f);
    let pairs: i16x8 = bytemuck::cast((digits * u16x8::splat(10 << 8 | 1)) >> 8_u32);
    let fours = pairs.dot(i16x8::from_array([100, 1, 100, 1, 100, 1, 100, 1]));
    let fours = i16x8::from_i32x8_saturate(bytemuck::cast::<_, i32x8>([fours, fours]));
    let [a, b, ..] = fours.dot(i16x8::from_array([10_000, 1, 10_000, 1, 0, 0, 0, 0])).to_array();
    [a as u32, b as u32]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_canonical_integers_are_numbers() {
        for text in ["0", "7", "-7", "18446744073709551615", "-9223372036854775808"] {
            assert_eq!(parse_integer(text.as_bytes()), text.parse().ok(), "{text}");
        }
        for text in ["", "-", "-0", "+7", "07", "7.0", "1e3", "18446744073709551616", "-9223372036854775809"] {
            assert_eq!(parse_integer(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn reads_pairs_of_every_length_and_leaves_the_rest() {
        let pair = |text: &str| leading_pair(format!("{text:<32}").as_bytes().first_chunk().unwrap(), b',');
        for first in [0, 7, 10, 654_321, 99_999_999] {
            for second in [0, 9, 1_203_456, 10_000_000] {
                let text = format!("{first},{second}");
                assert_eq!(pair(&format!("{text}\n12345678901")), Some(([first, second], text.len())));
            }
        }
        for text in [",1", "1,", "1,,2", "1;2", "01,2", "1,00", "123456789,1", "1,123456789", &"1".repeat(32)] {
            assert_eq!(pair(text), None, "{text}");
        }
    }

    #[test]
    fn every_length_is_read_and_a_stray_byte_anywhere_is_noticed() {
        for len in 1..=20 {
            let digits = &"12345678909876543210"[..len];
            assert_eq!(parse_integer(digits.as_bytes()), digits.parse().ok());
            let word = *format!("{digits:,<8}").as_bytes().first_chunk().unwrap();
            assert_eq!(leading_integer(word), (len < 8).then(|| (digits.parse().unwrap(), len)));
            for (at, stray) in (0..len).flat_map(|at| [b'/', b':', b' ', 0xb1].map(|stray| (at, stray))) {
                let mut bytes = digits.as_bytes().to_vec();
                bytes[at] = stray;
                assert_eq!(parse_integer(&bytes), None, "{bytes:?}");
            }
        }
    }
}
