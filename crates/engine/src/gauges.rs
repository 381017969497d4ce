//! The numbers within an aggregate, for a person who watches the run.

use serde::Serialize;
use serde_json::Value;

const MOST_BYTES: usize = 4096;
const MOST_GAUGES: usize = 8;

/// The first few numbers within a value, each named by the fields or places that lead to it. A large value has none.
pub fn gauges_of(aggregate: &impl Serialize) -> Vec<(String, f64)> {
    let (mut room, mut gauges) = ([0; MOST_BYTES], Vec::new());
    let mut rest = &mut room[..];
    if serde_json::to_writer(&mut rest, aggregate).is_ok() {
        let len = MOST_BYTES - rest.len();
        collect(&serde_json::from_slice(&room[..len]).unwrap_or_default(), "", &mut gauges);
    }
    gauges.truncate(MOST_GAUGES);
    gauges
}

fn collect(value: &Value, path: &str, gauges: &mut Vec<(String, f64)>) {
    let below = |step: &dyn std::fmt::Display| format!("{path} {step}").trim_start().to_owned();
    let name = || if path.is_empty() { "aggregate".into() } else { path.to_owned() };
    match value {
        Value::Number(number) => gauges.extend(number.as_f64().map(|number| (name(), number))),
        &Value::Bool(flag) => gauges.push((name(), f64::from(u8::from(flag)))),
        Value::Array(parts) => parts.iter().zip(1..).for_each(|(part, place)| collect(part, &below(&place), gauges)),
        Value::Object(fields) => fields.iter().for_each(|(field, part)| collect(part, &below(field), gauges)),
        Value::Null | Value::String(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BoundedSum, ExactSum, Max};

    #[test]
    fn sums_are_shown_as_the_numbers_that_they_stand_for() {
        let gauges = gauges_of(&(BoundedSum::<2>::new(0.25), (ExactSum::new(-1.5), Max(true))));
        assert_eq!(gauges, [("1".into(), 0.25), ("2 1".into(), -1.5), ("2 2".into(), 1.0)]);
        assert_eq!(gauges_of(&vec![7; 10_000]), []);
    }
}
