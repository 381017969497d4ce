//! A program on NumPy arrays, as a batch program.

use pregolya::{Algorithm, IdRef};
use pregolya::{
    Batch, BatchProgram, Column, Engine, Graph, Master, Needs, Ordinal, Partition, ProgramError, Scalar, Values,
};
use pregolya_graph::IdList;
use pyo3::prelude::*;

use super::messages::{Along, FloatMins, FloatSums, Messages, Shares, WeightedShares, WholeMins, WholeSums};
use super::totals::{Terms, Totals};
use super::{Program, Shared};
use crate::errors::users;
use crate::objects::{Object, bytes_of, has_text_ids, id_of, items_of};

/// The ids of a partition's masters, which are converted only for a program that looks at them.
#[pyclass(frozen, module = "pregolya._native")]
struct Ids {
    list: IdList,
    as_text: bool,
    /// Whether those of the whole graph are signed integers of 64 bits.
    #[pyo3(get)]
    are_narrow: bool,
}

#[pymethods]
impl Ids {
    fn to_list<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.list.iter().map(|id| id_of(py, id, self.as_text)).collect()
    }
}

struct Arrays<'a, M> {
    program: &'a Program,
    messages: M,
    /// What runs each hosted partition, from the first on.
    parts: &'a [Py<PyAny>],
    first: usize,
}

pub fn run(
    program: &Program,
    kind: &str,
    engine: &mut Engine,
    graph: &mut Graph,
) -> Result<Vec<(String, Column)>, ProgramError> {
    let ids = graph.homes().ids_of(graph.exchange(), graph.partitions().iter().map(Partition::masters))?;
    let is_narrow =
        |ids: &IdList| ids.is_empty() || matches!(ids.get(ids.len() - 1), IdRef::Integer(..=0x7fff_ffff_ffff_ffff));
    let are_narrow = graph.exchange().all_reduce(ids.iter().map(is_narrow), |a, b| a && b)?;
    let as_text = has_text_ids(graph);
    let parts = users(|py| {
        let part = |(partition, ids): (&Partition, IdList)| {
            let ordinals = bytes_of(py, &partition.masters().iter().collect::<Vec<u64>>());
            let (degrees, weights) =
                (bytes_of(py, partition.out_degrees()), partition.out_weights().map(|sums| bytes_of(py, sums)));
            program.runner.call_method1(
                py,
                "part",
                (
                    graph.facts().vertices,
                    ordinals,
                    degrees,
                    weights,
                    Ids { list: ids.unpacked(), as_text, are_narrow: are_narrow && !as_text },
                ),
            )
        };
        graph.partitions().iter().zip(ids).map(part).collect::<PyResult<Vec<_>>>()
    })?;
    let (along, first, parts) = (Along::named(&program.traits.along), graph.exchange().hosted().start, &parts[..]);
    let values = match (kind, along) {
        ("int sum", _) => engine.run_batches(graph, &Arrays { program, messages: WholeSums(along), parts, first }),
        ("int min", _) => engine.run_batches(graph, &Arrays { program, messages: WholeMins(along), parts, first }),
        ("float min", _) => engine.run_batches(graph, &Arrays { program, messages: FloatMins(along), parts, first }),
        ("bounded", Along::Nothing) => {
            engine.run_batches(graph, &Arrays { program, messages: Shares(along), parts, first })
        }
        ("bounded", _) => engine.run_batches(graph, &Arrays { program, messages: WeightedShares(along), parts, first }),
        _ => engine.run_batches(graph, &Arrays { program, messages: FloatSums(along), parts, first }),
    }?;
    users(|py| {
        let shown: Vec<(String, String)> = program.runner.getattr(py, "shown")?.extract(py)?;
        shown.into_iter().map(|(name, kind)| Ok((name.clone(), column(py, &values, &name, &kind)?))).collect()
    })
}

fn column(py: Python<'_>, values: &[Object], name: &str, kind: &str) -> PyResult<Column> {
    fn each<T: pyo3::buffer::Element + Copy, U>(
        arrays: &[Bound<'_, PyAny>],
        cell: impl Fn(T) -> U,
    ) -> PyResult<Values<U>> {
        arrays
            .iter()
            .map(|array| Ok(items_of(array)?.into_iter().map(&cell).collect()))
            .collect::<PyResult<_>>()
            .map(Values)
    }
    let arrays = values.iter().flat_map(|values| &values.0).map(|values| values.bind(py).get_item(name));
    let arrays = arrays.collect::<PyResult<Vec<_>>>()?;
    Ok(match kind {
        "vertex" => Column::Vertices(each(&arrays, |index: i64| index.try_into().ok().map(Ordinal))?),
        "float" => Column::Scalars(each(
            &arrays,
            |value: f64| if value.is_nan() { Scalar::Empty } else { Scalar::Float(value) },
        )?),
        "int" => Column::Scalars(each(&arrays, |value: i64| Scalar::Integer(value))?),
        _ => {
            let bytes =
                arrays.iter().map(|array| array.call_method1("view", ("uint8",))).collect::<PyResult<Vec<_>>>()?;
            Column::Scalars(each(&bytes, |value: u8| Scalar::Bool(value != 0))?)
        }
    })
}

/// What a batch has done: its signals, which of them are sent, which vertices halt, and what it has aggregated.
type Done<'py> = (Option<Bound<'py, PyAny>>, Flags<'py>, Flags<'py>, Vec<Terms<'py>>);

#[derive(FromPyObject)]
enum Flags<'py> {
    All(bool),
    Each(Bound<'py, PyAny>),
}

impl Flags<'_> {
    fn copy_to(self, flags: &mut [bool]) -> PyResult<()> {
        match self {
            Self::All(flag) => flags.fill(flag),
            Self::Each(array) => {
                flags.iter_mut().zip(items_of::<u8>(&array)?).for_each(|(flag, byte)| *flag = byte != 0)
            }
        }
        Ok(())
    }
}

impl<M: Messages> BatchProgram for Arrays<'_, M> {
    type Values = Object;
    type Signal = M::Signal;
    type Message = M::Message;
    type Aggregate = Totals;
    type Shared = Shared;

    fn needs(&self) -> Needs {
        self.program.needs()
    }

    fn most_send(&self) -> bool {
        self.program.traits.most_send
    }

    fn init(&self, partition: &Partition) -> Result<Object, ProgramError> {
        users(|py| self.parts[partition.index() - self.first].call_method0(py, "start").map(Some).map(Object))
    }

    fn compute(&self, values: &mut Object, batch: Batch<'_, Self>) -> Result<(), ProgramError> {
        let Batch { partition, superstep, aggregated, shared, aggregate, locals, messages, signals, sends, halts } =
            batch;
        let mut is_bounded = true;
        let bits = |&message: &M::Message| M::bits(message).unwrap_or_else(|| std::mem::take(&mut is_bounded).into());
        let messages: Vec<u64> = messages.iter().map(bits).collect();
        if !is_bounded {
            let problem =
                "a message is negative or no number, or a sum is far past its bound; raise it, or use Sum() with none";
            return Err(ProgramError::Program(format!("in superstep {superstep}, {problem}")));
        }
        let bits = users(|py| {
            let state = (superstep, aggregated.to_python(py)?, &shared[..]);
            let arguments = (values.0.as_ref(), state, bytes_of(py, locals), bytes_of(py, &messages));
            let done: Done<'_> =
                self.parts[partition.index() - self.first].bind(py).call_method1("compute", arguments)?.extract()?;
            done.1.copy_to(sends)?;
            done.2.copy_to(halts)?;
            done.3.into_iter().try_for_each(|terms| aggregate.add(terms))?;
            done.0.map(|bits| items_of::<u64>(&bits)).transpose()
        })?;
        signals.iter_mut().zip(bits.unwrap_or_default()).for_each(|(signal, bits)| *signal = M::signal(bits));
        Ok(())
    }

    #[inline(always)]
    fn along(&self, signal: M::Signal, weight: f64) -> M::Message {
        self.messages.along(signal, weight)
    }

    fn master(&self, master: &mut Master<'_, Totals, Shared>) {
        self.program.master(master);
    }
}
