//! Turns any value that serde can show into the cells of a row: a struct or tuple gives one for each field.

use std::fmt;
use std::marker::PhantomData;

use pregolya_graph::Ordinal;
use serde::ser::{self, Serialize};

use super::Cell;
use crate::Error;

/// Receives the cells of a row.
pub(super) trait RowSink<'a> {
    /// Takes a cell, with the name of its field if it has one.
    fn cell(&mut self, name: Option<&'static str>, cell: Cell<'a>);
    /// The cell that stands for a vertex.
    fn vertex(&mut self, ordinal: u64) -> Cell<'a>;
}

#[inline(always)]
pub(super) fn flatten<'a>(row: &impl Serialize, sink: &mut impl RowSink<'a>) -> Result<(), Error> {
    let made = row.serialize(ToCell { sink: &mut *sink, whole_row: true, cells: PhantomData });
    if let Some(cell) = made.map_err(|failure| Error::Row(failure.0.into()))? {
        sink.cell(None, cell);
    }
    Ok(())
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Failure(Box<str>);

impl ser::Error for Failure {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string().into())
    }
}

/// The cell of a value, or nothing if the value is a whole row whose fields have gone to the sink.
type Made<'a> = Result<Option<Cell<'a>>, Failure>;

struct ToCell<'s, 'a, S> {
    sink: &'s mut S,
    whole_row: bool,
    cells: PhantomData<Cell<'a>>,
}

#[inline(always)]
fn cell_of<'a, S: RowSink<'a>>(value: &(impl Serialize + ?Sized), sink: &mut S) -> Result<Cell<'a>, Failure> {
    Ok(value.serialize(ToCell { sink, whole_row: false, cells: PhantomData })?.unwrap_or_default())
}

fn tagged<'a>(variant: &str, cell: Cell<'a>) -> Cell<'a> {
    Cell::Record(vec![(variant.into(), cell)])
}

macro_rules! scalars {
    ($($method:ident($value:ident: $kind:ty) => $cell:expr;)*) => {$(
        #[inline(always)]
        fn $method(self, $value: $kind) -> Made<'a> {
            Ok(Some($cell))
        }
    )*};
}

impl<'s, 'a, S: RowSink<'a>> ToCell<'s, 'a, S> {
    #[inline(always)]
    fn parts(self, can_be_row: bool, variant: Option<&'static str>) -> Result<Parts<'s, 'a, S>, Failure> {
        Ok(Parts {
            sink: self.sink,
            whole_row: self.whole_row && can_be_row,
            variant,
            names: Vec::new(),
            cells: Vec::new(),
        })
    }
}

impl<'s, 'a, S: RowSink<'a>> ser::Serializer for ToCell<'s, 'a, S> {
    type Ok = Option<Cell<'a>>;
    type Error = Failure;
    type SerializeSeq = Parts<'s, 'a, S>;
    type SerializeTuple = Parts<'s, 'a, S>;
    type SerializeTupleStruct = Parts<'s, 'a, S>;
    type SerializeTupleVariant = Parts<'s, 'a, S>;
    type SerializeMap = Parts<'s, 'a, S>;
    type SerializeStruct = Parts<'s, 'a, S>;
    type SerializeStructVariant = Parts<'s, 'a, S>;

    scalars! {
        serialize_bool(value: bool) => Cell::Bool(value);
        serialize_i8(value: i8) => Cell::Integer(value.into());
        serialize_i16(value: i16) => Cell::Integer(value.into());
        serialize_i32(value: i32) => Cell::Integer(value.into());
        serialize_i64(value: i64) => Cell::Integer(value.into());
        serialize_i128(value: i128) => Cell::Integer(value);
        serialize_u8(value: u8) => Cell::Integer(value.into());
        serialize_u16(value: u16) => Cell::Integer(value.into());
        serialize_u32(value: u32) => Cell::Integer(value.into());
        serialize_u64(value: u64) => Cell::Integer(value.into());
        serialize_u128(value: u128) => value.try_into().map_or_else(|_| Cell::Text(value.to_string().into()), Cell::Integer);
        serialize_f32(value: f32) => Cell::Float(value.to_string().parse().unwrap_or(value.into()));
        serialize_f64(value: f64) => Cell::Float(value);
        serialize_char(value: char) => Cell::Text(value.to_string().into());
        serialize_str(value: &str) => Cell::Text(value.to_owned().into());
        serialize_bytes(value: &[u8]) => Cell::List(value.iter().map(|&byte| Cell::Integer(byte.into())).collect());
        serialize_unit_struct(_name: &'static str) => Cell::Empty;
    }

    #[inline(always)]
    fn serialize_none(self) -> Made<'a> {
        Ok(Some(Cell::Empty))
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Made<'a> {
        cell_of(value, self.sink).map(Some)
    }

    fn serialize_unit(self) -> Made<'a> {
        Ok((!self.whole_row).then_some(Cell::Empty))
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Made<'a> {
        Ok(Some(Cell::Text(variant.into())))
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> Made<'a> {
        if name != Ordinal::SERDE_NAME {
            return value.serialize(self);
        }
        let cell = cell_of(value, self.sink)?;
        let Cell::Integer(ordinal) = cell else { return Ok(Some(cell)) };
        // A number owns nothing, but its destructor would be a call for each row.
        std::mem::forget(cell);
        Ok(Some(self.sink.vertex(ordinal as u64)))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Made<'a> {
        Ok(Some(tagged(variant, cell_of(value, self.sink)?)))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self::SerializeSeq, Failure> {
        self.parts(false, None)
    }

    #[inline(always)]
    fn serialize_tuple(self, _: usize) -> Result<Self::SerializeTuple, Failure> {
        self.parts(true, None)
    }

    #[inline(always)]
    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Self::SerializeTuple, Failure> {
        self.parts(true, None)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Self::SerializeTuple, Failure> {
        self.parts(false, Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self::SerializeMap, Failure> {
        self.parts(false, None)
    }

    #[inline(always)]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Self::SerializeStruct, Failure> {
        self.parts(true, None)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Self::SerializeStruct, Failure> {
        self.parts(false, Some(variant))
    }
}

/// The fields or items of a compound value.
struct Parts<'s, 'a, S> {
    sink: &'s mut S,
    whole_row: bool,
    variant: Option<&'static str>,
    names: Vec<String>,
    cells: Vec<Cell<'a>>,
}

impl<'a, S: RowSink<'a>> Parts<'_, 'a, S> {
    #[inline(always)]
    fn part(&mut self, name: Option<&'static str>, value: &(impl Serialize + ?Sized)) -> Result<(), Failure> {
        let cell = cell_of(value, self.sink)?;
        if self.whole_row {
            self.sink.cell(name, cell);
        } else {
            self.names.extend(name.map(String::from));
            self.cells.push(cell);
        }
        Ok(())
    }

    #[inline(always)]
    fn finish(self, named: bool) -> Made<'a> {
        if self.whole_row {
            return Ok(None);
        }
        let cell =
            if named { Cell::Record(self.names.into_iter().zip(self.cells).collect()) } else { Cell::List(self.cells) };
        Ok(Some(match self.variant {
            Some(variant) => tagged(variant, cell),
            None => cell,
        }))
    }
}

macro_rules! compound {
    ($($kind:ident, named: $named:expr, { $($methods:tt)* })*) => {$(
        impl<'a, S: RowSink<'a>> ser::$kind for Parts<'_, 'a, S> {
            type Ok = Option<Cell<'a>>;
            type Error = Failure;

            $($methods)*

            #[inline(always)]
            fn end(self) -> Made<'a> {
                self.finish($named)
            }
        }
    )*};
}

macro_rules! item {
    ($method:ident) => {
        #[inline(always)]
        fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Failure> {
            self.part(None, value)
        }
    };
}

macro_rules! field {
    () => {
        #[inline(always)]
        fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), Failure> {
            self.part(Some(name), value)
        }

        /// A field that is left out of some rows keeps its column.
        fn skip_field(&mut self, name: &'static str) -> Result<(), Failure> {
            if self.whole_row { self.part(Some(name), &()) } else { Ok(()) }
        }
    };
}

compound! {
    SerializeSeq, named: false, { item!(serialize_element); }
    SerializeTuple, named: false, { item!(serialize_element); }
    SerializeTupleStruct, named: false, { item!(serialize_field); }
    SerializeTupleVariant, named: false, { item!(serialize_field); }
    SerializeStruct, named: true, { field!(); }
    SerializeStructVariant, named: true, { field!(); }
    SerializeMap, named: true, {
        item!(serialize_value);

        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Failure> {
            self.names.push(cell_of(key, self.sink)?.to_string());
            Ok(())
        }
    }
}
