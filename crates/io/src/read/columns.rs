//! Chooses the columns to read, from the options and the header.

use std::borrow::Cow;

use itertools::Itertools;
use pregolya_graph::{CELL_SEPARATOR, WeightUse};

use super::names::{self, columns_named};
use super::options::{Kind, ReadOptions};
use super::part::Request;
use crate::Cause;
use crate::error::excerpt;

/// The columns to read, from 0. A vertex table has its id at both ends.
#[derive(Clone, Debug, Default)]
pub(super) struct Columns {
    pub ends: [usize; 2],
    /// The further columns of ids that are made of several.
    more: [Vec<usize>; 2],
    pub weight: Option<usize>,
    /// The other columns that the program needs.
    pub kept: Vec<usize>,
}

impl Columns {
    pub fn is_compound(&self) -> bool {
        !self.more[0].is_empty()
    }

    fn of_end(&self, end: usize) -> impl Iterator<Item = usize> {
        [self.ends[end]].into_iter().chain(self.more[end].iter().copied())
    }

    pub fn of_ids(&self) -> impl Iterator<Item = usize> {
        self.of_end(0).chain(self.of_end(1))
    }

    /// The columns that are used, ascending, and the same choice among those alone.
    pub fn projected(&self) -> (Vec<usize>, Self) {
        let used = self.of_ids().chain(self.weight).chain(self.kept.iter().copied()).sorted().dedup().collect_vec();
        let place = |column: usize| used.partition_point(|&other| other < column);
        let places = |columns: &Vec<usize>| columns.iter().copied().map(place).collect();
        let (ends, more) = (self.ends.map(place), self.more.each_ref().map(places));
        let projected = Self { ends, more, weight: self.weight.map(place), kept: places(&self.kept) };
        (used, projected)
    }

    /// The ids of a row. One of several cells has bars between them, and is empty if any of them is.
    #[inline(always)]
    pub fn ids<'a>(&self, cell: impl Fn(usize) -> Cow<'a, [u8]>) -> [Cow<'a, [u8]>; 2] {
        if self.is_compound() {
            return [0, 1].map(|end| joined(self.of_end(end).map(&cell)).into());
        }
        [cell(self.ends[0]), cell(self.ends[1])]
    }

    /// What is kept of a row, if anything is.
    #[inline(always)]
    pub fn record<'a, 'r>(
        &self,
        cell: impl Fn(usize) -> Cow<'a, [u8]>,
        record: &'r mut String,
    ) -> Result<Option<&'r str>, Cause> {
        record.clear();
        for &column in &self.kept {
            *record += str::from_utf8(&cell(column))
                .ok()
                .filter(|cell| !cell.contains(CELL_SEPARATOR))
                .ok_or(Cause::NotText)?;
            record.push(CELL_SEPARATOR);
        }
        Ok(record.strip_suffix(CELL_SEPARATOR))
    }
}

/// A backslash goes before any bar or backslash, so that different cells never make the same id.
fn joined<'a>(cells: impl Iterator<Item = Cow<'a, [u8]>>) -> Vec<u8> {
    let mut id = Vec::with_capacity(64);
    for cell in cells {
        if cell.is_empty() {
            return Vec::new();
        }
        for &byte in cell.iter() {
            id.extend(matches!(byte, b'|' | b'\\').then_some(b'\\'));
            id.push(byte);
        }
        id.push(b'|');
    }
    id.pop();
    id
}

/// The first row of a table, and whether it names the columns.
pub(super) struct Chooser<'a> {
    pub cells: &'a [String],
    pub is_header: bool,
}

impl<'a> Chooser<'a> {
    pub fn of_names(cells: &'a [String]) -> Self {
        Self { cells, is_header: true }
    }

    /// `third_is_weight` says that the format makes it so, where no column has a weight's name.
    pub fn choose(&self, request: &Request<'_>, third_is_weight: bool) -> Result<Columns, Cause> {
        let Request { kind, options, needs, .. } = *request;
        if self.cells.len() < kind.ids() {
            return Err(self.problem("there are too few columns for the ids".into()));
        }
        let (ends, more) = (self.ends(kind, options)?, self.more(kind, options)?);
        let ids = Columns { ends, more, ..Columns::default() };
        let holds_ids = |column: &usize| ids.of_ids().contains(column);
        let usual = || Ok::<_, Cause>(self.only_one("--weight", names::WEIGHT)?.or(third_is_weight.then_some(2)));
        let weight = match (kind, needs.weights, &options.weight) {
            (Kind::Vertices, ..) | (_, WeightUse::Ignored, _) | (_, WeightUse::IfNamed, None) => None,
            (_, _, Some(given)) => Some(self.given("--weight", given)?),
            (_, WeightUse::IfPresent, None) if options.weights_optional && usual().is_err() => None,
            (_, WeightUse::IfPresent, None) => usual()?.filter(|column| !holds_ids(column)),
            (_, WeightUse::Required, None) => Some(
                usual()?
                    .ok_or_else(|| self.problem("this run needs weights; name their column with --weight".into()))?,
            ),
        };
        if let Some(column) = weight.filter(holds_ids) {
            return Err(
                self.problem(format!("{} holds ids, so it cannot be the weight; pass --weight", self.show(column)))
            );
        }
        let kept = request.kept_names().iter().map(|name| self.given("the column", name)).try_collect()?;
        Ok(Columns { weight, kept, ..ids })
    }

    /// The columns after the first of each id.
    fn more(&self, kind: Kind, options: &ReadOptions) -> Result<[Vec<usize>; 2], Cause> {
        let after_first = |option: &str, given: &Option<String>| {
            given.as_ref().map_or(Ok(Vec::new()), |given| Ok::<_, Cause>(self.several(option, given)?.split_off(1)))
        };
        if kind == Kind::Vertices {
            return after_first("--vertices-id", &options.vertices_id).map(|more| [more.clone(), more]);
        }
        let more = [after_first("--src", &options.src)?, after_first("--dst", &options.dst)?];
        if more[0].len() != more[1].len() {
            return Err(self.problem("--src and --dst must name as many columns".into()));
        }
        Ok(more)
    }

    /// The column of this name, or else those of a list with commas.
    fn several(&self, option: &str, given: &str) -> Result<Vec<usize>, Cause> {
        let whole = self.given(option, given).map(|column| vec![column]);
        whole.or_else(|_| given.split(',').map(|name| self.given(option, name.trim())).collect())
    }

    /// Whether neither an option nor a name says where the ids are.
    pub fn goes_by_position(&self, &Request { kind, options, .. }: &Request<'_>) -> bool {
        let given = if kind == Kind::Edges {
            options.src.as_ref().or(options.dst.as_ref())
        } else {
            options.vertices_id.as_ref()
        };
        given.is_none() && !names::any_usual(self.header(), kind)
    }

    pub fn describe(&self, columns: &Columns) -> String {
        let [source, target] = [0, 1].map(|end| columns.of_end(end).map(|column| self.show(column)).join(" + "));
        let ends = if source == target { format!("ids in {source}") } else { format!("{source} to {target}") };
        columns.weight.iter().fold(ends, |ends, &column| format!("{ends}, weight {}", self.show(column)))
    }

    pub fn ends(&self, kind: Kind, options: &ReadOptions) -> Result<[usize; 2], Cause> {
        let first = self
            .header()
            .iter()
            .take_while(|name| is_pandas_index(name))
            .count()
            .min(self.cells.len().saturating_sub(kind.ids()));
        if kind == Kind::Vertices {
            return Ok([self.pick("--vertices-id", &options.vertices_id, names::ID)?.unwrap_or(first); 2]);
        }
        let source = self.pick("--src", &options.src, names::SOURCE);
        let target = self.pick("--dst", &options.dst, names::TARGET);
        // Record linkers repeat each compared column on both sides, so their pair outranks a lone usual name.
        let unasked = options.src.is_none() && options.dst.is_none();
        let pairs = if unasked { names::linked_pairs(self.header()) } else { Vec::new() };
        match (source?, target?, &pairs[..]) {
            (Some(source), Some(target), _) if source == target && self.more(kind, options)?.iter().all_equal() => {
                Err(self
                    .problem(format!("{} is both the source and the target; check --src and --dst", self.show(source))))
            }
            (Some(source), Some(target), _) => Ok([source, target]),
            (_, _, &[pair]) => Ok(pair),
            (None, None, []) => match names::likely_ends(self.header()) {
                Some((sources, targets)) if !sources.contains(&first) || !targets.contains(&(first + 1)) => {
                    let (source, target) = (self.show(sources[0]), self.show(targets[0]));
                    Err(self.problem(format!(
                        "the endpoints may be {source} and {target}, not the first two columns; pass --src and --dst"
                    )))
                }
                _ if self.cells.len() > first + 2
                    && columns_named(self.header(), names::ROW_NUMBER).contains(&first) =>
                {
                    Err(self.problem(format!("{} may only number the rows; pass --src and --dst", self.show(first))))
                }
                _ if self.cells.get(1).is_some_and(|cell| cell == "->" || cell == "--") => {
                    Err(self.problem("an arrow stands between the endpoints; pass --src 1 --dst 3".into()))
                }
                _ => Ok([first, first + 1]),
            },
            (None, None, _) => Err(self.problem("several pairs could be the endpoints; pass --src and --dst".into())),
            (Some(source), None, _) => Err(self.one_end(source, "source", "--dst", unasked)),
            (None, Some(target), _) => Err(self.one_end(target, "target", "--src", unasked)),
        }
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
        given.as_ref().map_or_else(|| self.only_one(option, usual), |given| Ok(Some(self.several(option, given)?[0])))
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

    pub fn problem(&self, problem: String) -> Cause {
        Cause::Columns(format!(
            "{problem} (the {} {:?})",
            if self.is_header { "columns are" } else { "first row is" },
            excerpt(self.cells.join(", ").as_bytes())
        ))
    }
}

/// pandas writes its index with no name, and gives it this one when it reads and writes the file again.
fn is_pandas_index(name: &str) -> bool {
    name.is_empty() || name.starts_with("Unnamed: 0")
}
