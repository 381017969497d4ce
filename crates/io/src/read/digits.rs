//! Reads a small decimal integer eight digits at a time.

const ONES: u64 = 0x0101_0101_0101_0101;

/// The canonical integer below 2^32 that `bytes` starts with, and how many digits it has.
#[inline(always)]
pub(super) fn small_integer(bytes: &[u8; 16]) -> Option<(u32, usize)> {
    let digits = u64::from_le_bytes(*bytes.first_chunk()?) ^ (ONES * u64::from(b'0'));
    // A byte above 9 gets its high bit set. A carry can only disturb the bytes after the first of those.
    let others = (digits.wrapping_add(ONES * 0x76) | digits) & (ONES * 0x80);
    let count = others.trailing_zeros() as usize / 8;
    if count == 0 || bytes[0] == b'0' && count > 1 {
        return None;
    }
    let value = join(digits << (64 - 8 * count));
    if count < 8 {
        return Some((value, count));
    }
    let more = bytes[8..11].iter().take_while(|byte| byte.is_ascii_digit());
    let (value, count) =
        more.fold((u64::from(value), 8), |(sum, count), byte| (sum * 10 + u64::from(byte - b'0'), count + 1));
    Some((value.try_into().ok()?, count))
}

/// The number whose digits are the bytes of a word, most significant first in memory.
#[inline(always)]
fn join(digits: u64) -> u32 {
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<(u32, usize)> {
        small_integer(format!("{text:<16}").as_bytes().first_chunk().unwrap())
    }

    #[test]
    fn reads_every_length_and_stops_at_anything_else() {
        for text in ["0", "9", "10", "1234567", "12345678", "987654321", "4294967295"] {
            for end in [",", "\n", "/", ":", "é"] {
                assert_eq!(read(&format!("{text}{end}1")), Some((text.parse().unwrap(), text.len())), "{text}{end}");
            }
        }
        for text in ["", "x1", "-1", "00", "07", "4294967296", "12345678901", "123456789012345"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
