//! Chooses the columns to read, from the options and the header.

use itertools::Itertools;
use pregolya_graph::WeightUse;

use super::dialect::Dialect;
use super::names::{self, columns_named};
use super::options::{Format, Kind, ReadOptions};
use crate::Cause;
use crate::error::excerpt;

/// The columns to read, from 0. A vertex table has its id at both ends.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Columns {
    pub ends: [usize; 2],
    pub weight: Option<usize>,
}

/// The first row of a table, and whether it names the columns.
pub(super) struct Chooser<'a> {
    pub cells: &'a [String],
    pub is_header: bool,
}

impl Chooser<'_> {
    pub fn choose(
        &self,
        kind: Kind,
        options: &ReadOptions,
        weights: WeightUse,
        dialect: &Dialect,
    ) -> Result<Columns, Cause> {
        let ends = self.ends(kind, options)?;
        let weight = match (kind, weights, &options.weight) {
            (Kind::Vertices, ..) | (_, WeightUse::Ignored, _) | (_, WeightUse::IfNamed, None) => None,
            (_, _, Some(given)) => Some(self.given("--weight", given)?),
            (_, WeightUse::IfPresent, None) => self.default_weight(dialect)?.filter(|column| !ends.contains(column)),
            (_, WeightUse::Required, None) => Some(
                self.default_weight(dialect)?
                    .ok_or_else(|| self.problem("this run needs weights; name their column with --weight".into()))?,
            ),
        };
        if let Some(column) = weight.filter(|column| ends.contains(column)) {
            return Err(
                self.problem(format!("{} holds ids, so it cannot be the weight; pass --weight", self.show(column)))
            );
        }
        Ok(Columns { ends, weight })
    }

    pub fn ends(&self, kind: Kind, options: &ReadOptions) -> Result<[usize; 2], Cause> {
        let first = usize::from(self.is_header && self.cells.len() > kind.ids() && is_pandas_index(&self.cells[0]));
        if kind == Kind::Vertices {
            return Ok([self.pick("--vertices-id", &options.vertices_id, names::ID)?.unwrap_or(first); 2]);
        }
        let source = self.pick("--src", &options.src, names::SOURCE);
        let target = self.pick("--dst", &options.dst, names::TARGET);
        // Record linkers repeat each compared column on both sides, so their pair outranks a lone usual name.
        let unasked = options.src.is_none() && options.dst.is_none();
        let pairs = if unasked { names::linked_pairs(self.header()) } else { Vec::new() };
        match (source?, target?, &pairs[..]) {
            (Some(source), Some(target), _) if source == target => {
                Err(self
                    .problem(format!("{} is both the source and the target; check --src and --dst", self.show(source))))
            }
            (Some(source), Some(target), _) => Ok([source, target]),
            (_, _, &[pair]) => Ok(pair),
            (None, None, []) => {
                match names::likely_ends(self.header()) {
                    Some((sources, targets)) if !sources.contains(&first) || !targets.contains(&(first + 1)) => {
                        let (source, target) = (self.show(sources[0]), self.show(targets[0]));
                        Err(self.problem(format!("the endpoints may be {source} and {target}, not the first two columns; pass --src and --dst")))
                    }
                    _ if self.cells.get(1).is_some_and(|cell| cell == "->" || cell == "--") => {
                        Err(self.problem("an arrow stands between the endpoints; pass --src 1 --dst 3".into()))
                    }
                    _ => Ok([first, first + 1]),
                }
            }
            (None, None, _) => Err(self.problem("several pairs could be the endpoints; pass --src and --dst".into())),
            (Some(source), None, _) => Err(self.one_end(source, "source", "--dst", unasked)),
            (None, Some(target), _) => Err(self.one_end(target, "target", "--src", unasked)),
        }
    }

    /// The column that a program knows by this name.
    pub fn needed(&self, name: &str) -> Result<usize, Cause> {
        self.given("the program's column", name)
    }

    /// The ways to ask for a column.
    pub fn names(&self, column: usize) -> impl Iterator<Item = String> {
        [(column + 1).to_string()].into_iter().chain(self.header().get(column).cloned())
    }

    /// A column as the user would name it.
    pub fn show(&self, column: usize) -> String {
        match self.header().get(column) {
            Some(name) => format!("{:?}", excerpt(name.as_bytes())),
            None => format!("column {}", column + 1),
        }
    }

    fn header(&self) -> &[String] {
        if self.is_header { self.cells } else { &[] }
    }

    fn one_end(&self, found: usize, end: &str, missing: &str, unasked: bool) -> Cause {
        let or_data = if unasked { ", or --no-header if this row is an edge" } else { "" };
        self.problem(format!(
            "{} is the {end}, but the other end is not clear; pass {missing}{or_data}",
            self.show(found)
        ))
    }

    fn pick(&self, option: &str, given: &Option<String>, usual: &[&str]) -> Result<Option<usize>, Cause> {
        given.as_ref().map_or_else(|| self.only_one(option, usual), |given| self.given(option, given).map(Some))
    }

    fn only_one(&self, option: &str, names: &[&str]) -> Result<Option<usize>, Cause> {
        match columns_named(self.header(), names)[..] {
            [] => Ok(None),
            [column] => Ok(Some(column)),
            [a, b, ..] => {
                Err(self.problem(format!("both {} and {} fit; choose with {option}", self.show(a), self.show(b))))
            }
        }
    }

    fn given(&self, option: &str, given: &str) -> Result<usize, Cause> {
        if let Ok(column) = self.header().iter().positions(|cell| cell == given).exactly_one() {
            return Ok(column);
        }
        let position = given.parse::<usize>().ok().filter(|position| (1..=self.cells.len()).contains(position));
        let column =
            self.only_one(&format!("a position for {option}"), &[given])?.or(position.map(|from_one| from_one - 1));
        column
            .ok_or_else(|| self.problem(format!("{option} {given:?} is neither the name nor the position of a column")))
    }

    fn default_weight(&self, dialect: &Dialect) -> Result<Option<usize>, Cause> {
        let third = match dialect.format {
            Format::Konect => dialect.has_own_weights && self.cells.len() >= 3,
            _ => !self.is_header && self.cells.len() == 3,
        };
        Ok(self.only_one("--weight", names::WEIGHT)?.or(third.then_some(2)))
    }

    fn problem(&self, problem: String) -> Cause {
        Cause::Columns(format!("{problem} (the first row is {:?})", excerpt(self.cells.join(", ").as_bytes())))
    }
}

/// pandas writes its index with no name, and gives it this one when it reads and writes the file again.
fn is_pandas_index(name: &str) -> bool {
    name.is_empty() || name == "Unnamed: 0"
}
