//! Tables with bars: of the degrees, of a result, and of the policies.

use indicatif::HumanCount;
use itertools::Itertools;
use pregolya_io::{Cell, Error, Table};

use super::charts::short;
use crate::algorithms::Degrees;
use crate::command::summary::{self, shown};
use crate::{Facts, Summary};

const SHOWN_ROWS: usize = 15;
const LONGEST_PATH: usize = 1000;

pub(in crate::command) struct Picture {
    pub title: String,
    /// That of the labels, and then those of the figures.
    pub columns: Vec<String>,
    /// A label, and each figure with how it is written.
    pub rows: Vec<(String, Vec<(f64, String)>)>,
}

fn counted(label: String, count: u64) -> (String, Vec<(f64, String)>) {
    (label, vec![(count as f64, HumanCount(count).to_string())])
}

fn number(cell: &Cell<'_>) -> Option<f64> {
    match *cell {
        Cell::Integer(number) => Some(number as f64),
        Cell::Float(number) => Some(number),
        _ => None,
    }
}

impl Picture {
    fn of_histogram(title: &str, columns: [&str; 2], counts: &Degrees) -> Self {
        let bins = counts.histogram.iter().enumerate().skip_while(|(_, count)| **count == 0);
        let rows = bins.map(|(bin, &count)| counted(Degrees::label(bin), count)).collect();
        Self { title: title.into(), columns: columns.map(String::from).into(), rows }
    }

    pub fn of_degrees(degrees: &Degrees, facts: &Facts) -> Self {
        Self::of_histogram(if facts.undirected { "Degrees" } else { "Out-degrees" }, ["degree", "vertices"], degrees)
    }

    /// The most telling rows of a table that is all in this process, and how its first values are spread.
    pub fn of_result(table: &Table<'_>, places: Option<usize>, summary: Summary) -> Result<Vec<Self>, Error> {
        let Some(name) = table.columns().get(1).filter(|name| !name.is_empty()) else { return Ok(Vec::new()) };
        if let Some(places) = places {
            return Ok(vec![Self::of_rows("The path".into(), &table.chosen(places)?.first(LONGEST_PATH)?)?]);
        }
        if summary != Summary::Groups {
            let largest = Self::of_rows(format!("Largest by {name}"), &table.largest(SHOWN_ROWS)?.0)?;
            return Ok([largest, Self::of_spread(table, name)?]
                .into_iter()
                .filter(|shown| !shown.rows.is_empty())
                .collect());
        }
        let ((largest, all), mut sizes) = (table.groups(SHOWN_ROWS)?, Degrees::default());
        all.iter().for_each(|&size| sizes.count(size));
        Ok(vec![
            Self::of_rows(format!("The largest of {}", summary::counted(all.len() as u64, name)), &largest)?,
            Self::of_histogram("Sizes", ["vertices", "groups"], &sizes),
        ])
    }

    fn of_rows(title: String, table: &Table<'_>) -> Result<Self, Error> {
        let (columns, mut rows) = (table.columns()[..2].into(), Vec::new());
        table.for_each_row(|row| {
            rows.extend(number(&row[1]).map(|value| match row[1] {
                Cell::Integer(0..) => counted(shown(&row[0]), value as u64),
                _ => (shown(&row[0]), vec![(value, short(value))]),
            }));
        })?;
        Ok(Self { title, columns, rows })
    }

    /// Bins of one width or, where most values lie at the low end of a wide range, that grow by one factor.
    fn of_spread(table: &Table<'_>, name: &str) -> Result<Self, Error> {
        let (mut least, mut most, mut least_positive, mut sum, mut count, mut are_whole) =
            (f64::MAX, f64::MIN, f64::MAX, 0.0, 0, true);
        let finite = |row: &[Cell<'_>]| number(&row[1]).filter(|value| value.is_finite());
        table.for_each_row(|row| {
            let Some(value) = finite(row) else { return };
            (least, most, sum, count) = (least.min(value), most.max(value), sum + value, count + 1);
            least_positive = if value > 0.0 { least_positive.min(value) } else { least_positive };
            are_whole &= matches!(row[1], Cell::Integer(_));
        })?;
        let bins = SHOWN_ROWS as f64;
        let start = |bin: usize| match least >= 0.0 && sum / count as f64 * 2.0 * bins < most {
            _ if bin == 0 => least,
            true => least_positive * (most / least_positive).powf(bin as f64 / bins),
            false if are_whole => least + bin as f64 * ((most - least + 1.0) / bins).ceil(),
            false => least + (most - least) * bin as f64 / bins,
        };
        let starts = (0..SHOWN_ROWS).map(start).map(|start| if are_whole { start.ceil() } else { start });
        let starts = starts.filter(|&start| count > 0 && start <= most).dedup().collect_vec();
        let mut counts = vec![0; starts.len()];
        table.for_each_row(|row| {
            finite(row).iter().for_each(|value| counts[starts.partition_point(|start| start <= value).max(1) - 1] += 1);
        })?;
        let label = |bin: usize| {
            let end = starts.get(bin + 1).map_or(most, |next| next - f64::from(u8::from(are_whole)));
            [starts[bin], end].map(short).iter().dedup().join(" to ")
        };
        let mut rows = counts.into_iter().enumerate().map(|(bin, count)| counted(label(bin), count)).collect_vec();
        rows.extend((count > 0 && count < table.rows()).then(|| counted("none".into(), table.rows() - count)));
        Ok(Self { title: format!("Vertices by {name}"), columns: vec![name.into(), "vertices".into()], rows })
    }
}
