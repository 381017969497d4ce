//! The types of a result's columns, for the formats that have types. They follow from all of the cells, and so are the
//! same in every part file and on any number of workers.

use pregolya_graph::{Graph, IdRef, IdType};
use serde::{Deserialize, Serialize};

use super::Cell;
use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ColumnType {
    Bool,
    Integer {
        signed: bool,
        bits: u8,
    },
    Float,
    /// Anything else is written as it would be in CSV.
    Text,
    Uuid,
}

pub(super) const COUNT: ColumnType = ColumnType::Integer { signed: true, bits: 64 };

/// Which kinds of cells a column has.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Seen(u8);

impl Seen {
    const BOOL: u8 = 1;
    const INTEGER: u8 = 2;
    const NEGATIVE: u8 = 4;
    const PAST_SIGNED: u8 = 8;
    const FLOAT: u8 = 16;
    const TEXT: u8 = 32;
    pub const VERTEX: Self = Self(64);

    #[inline(always)]
    pub fn of(cell: &Cell<'_>) -> Self {
        Self(match *cell {
            Cell::Empty => 0,
            Cell::Bool(_) => Self::BOOL,
            Cell::Integer(number) if (i64::MIN.into()..=u64::MAX.into()).contains(&number) => {
                Self::INTEGER
                    | (u8::from(number < 0) * Self::NEGATIVE)
                    | (u8::from(number > i64::MAX.into()) * Self::PAST_SIGNED)
            }
            Cell::Float(_) => Self::FLOAT,
            _ => Self::TEXT,
        })
    }

    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether any cell is text, a list or a record, and so may own memory.
    pub fn has_text(self) -> bool {
        self.0 & Self::TEXT != 0
    }

    pub fn column_type(self, ids: ColumnType) -> ColumnType {
        const WHOLE: u8 = Seen::INTEGER | Seen::NEGATIVE;
        match self.0 {
            0 => ColumnType::Text,
            _ if self == Self::VERTEX => ids,
            Self::BOOL => ColumnType::Bool,
            bits if bits & !WHOLE == 0 => COUNT,
            bits if bits == Self::INTEGER | Self::PAST_SIGNED => ColumnType::Integer { signed: false, bits: 64 },
            bits if bits & !WHOLE == Self::FLOAT => ColumnType::Float,
            _ => ColumnType::Text,
        }
    }
}

/// The type that the input gave its ids if they all fit it, and otherwise one that they do fit.
pub(super) fn of_ids(graph: &Graph) -> Result<ColumnType, Error> {
    let stated = graph.edge_columns().id_type;
    let survey = graph.homes().hosted.iter().map(|home| {
        let ends = [0, home.ids.len().wrapping_sub(1)].into_iter().filter(|_| !home.ids.is_empty());
        ends.map(|at| home.ids.get(at)).fold((Seen::default(), true), |(seen, fits), id| {
            (seen.or(Seen::of(&id.into())), fits && is_of(id, stated))
        })
    });
    let (seen, fits) = graph.exchange().all_reduce(survey, |a, b| (a.0.or(b.0), a.1 && b.1))?;
    Ok(match stated {
        IdType::Text => ColumnType::Text,
        IdType::Uuid if fits => ColumnType::Uuid,
        IdType::Integer { signed, bits } if fits => ColumnType::Integer { signed, bits },
        _ => seen.or(Seen(Seen::INTEGER)).column_type(ColumnType::Text),
    })
}

fn is_of(id: IdRef<'_>, stated: IdType) -> bool {
    match (id, stated) {
        (IdRef::Integer(number), IdType::Integer { signed: true, bits }) => matches!(number >> (bits - 1), 0 | -1),
        (IdRef::Integer(number), IdType::Integer { signed: false, bits }) => number >> bits == 0,
        (IdRef::Text(text), IdType::Uuid) => uuid::Uuid::try_parse(text).is_ok(),
        _ => false,
    }
}
