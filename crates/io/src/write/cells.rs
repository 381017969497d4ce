//! One value of a result, as writers see it.

use std::borrow::Cow;
use std::fmt;

use pregolya_graph::IdRef;
use serde::ser::{self, Serialize, SerializeMap as _};

/// One value of a result.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Cell<'a> {
    /// No value.
    #[default]
    Empty,
    /// True or false.
    Bool(bool),
    /// A whole number, or an integer id.
    Integer(i128),
    /// A float.
    Float(f64),
    /// Text, or a text id.
    Text(Cow<'a, str>),
    /// A sequence. As text it is JSON.
    List(Vec<Cell<'a>>),
    /// A nested struct or a map. As text it is JSON.
    Record(Vec<(String, Cell<'a>)>),
}

impl Cell<'_> {
    pub(super) fn borrowed(&self) -> Cell<'_> {
        if let Self::Text(text) = self { Cell::Text(text.as_ref().into()) } else { self.owned() }
    }

    pub(super) fn owned(&self) -> Cell<'static> {
        match self {
            Self::Empty => Cell::Empty,
            &Self::Bool(value) => Cell::Bool(value),
            &Self::Integer(number) => Cell::Integer(number),
            &Self::Float(number) => Cell::Float(number),
            Self::Text(text) => Cell::Text(text.to_string().into()),
            Self::List(cells) => Cell::List(cells.iter().map(Self::owned).collect()),
            Self::Record(fields) => {
                Cell::Record(fields.iter().map(|(name, cell)| (name.clone(), cell.owned())).collect())
            }
        }
    }
}

impl<'a> From<IdRef<'a>> for Cell<'a> {
    #[inline(always)]
    fn from(id: IdRef<'a>) -> Self {
        match id {
            IdRef::Integer(number) => Self::Integer(number),
            IdRef::Text(text) => Self::Text(text.into()),
        }
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Bool(value) => value.fmt(formatter),
            Self::Integer(number) => number.fmt(formatter),
            Self::Float(number) => zmij::Buffer::new().format(*number).fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
            Self::List(_) | Self::Record(_) => serde_json::to_string(self).map_err(|_| fmt::Error)?.fmt(formatter),
        }
    }
}

impl Serialize for Cell<'_> {
    fn serialize<S: ser::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Empty => serializer.serialize_none(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Integer(number) => number.serialize(serializer),
            Self::Float(number) => number.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::List(cells) => cells.serialize(serializer),
            Self::Record(fields) => {
                let mut map = serializer.serialize_map(Some(fields.len()))?;
                fields.iter().try_for_each(|(name, cell)| map.serialize_entry(name, cell))?;
                map.end()
            }
        }
    }
}
