//! Where files are.

mod object;

pub(crate) use object::Object;
