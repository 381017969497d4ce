//! Checks for a program of your own, on small graphs that are written out in a test.

use std::fmt::Debug;

use itertools::iproduct;
use pregolya_io::Cause;

use crate::{
    Algorithm, Combine, CutOptions, Engine, Error, Graph, Id, Loader, Outcome, ProgramError, ReadOptions, Table,
    VertexProgram, edge_table, vertex_table,
};

/// A graph for a test, given as the text of its CSV files.
#[derive(Clone, Debug, Default)]
pub struct TestGraph {
    edges: String,
    vertices: Option<String>,
    undirected: bool,
}

/// The result of a check.
#[derive(Clone, Debug, PartialEq)]
pub struct Checked<V> {
    /// Each vertex with its value, in id order.
    pub values: Vec<(Id, V)>,
    /// The result as a command would write it.
    pub csv: String,
    /// The edges as `--edges-out` would write them, if the algorithm gives them values.
    pub edges_csv: Option<String>,
}

impl TestGraph {
    /// A directed graph with this edge table.
    pub fn new(edges: impl Into<String>) -> Self {
        Self { edges: edges.into(), ..Self::default() }
    }

    /// The same graph with a vertex table.
    pub fn with_vertices(self, vertices: impl Into<String>) -> Self {
        Self { vertices: Some(vertices.into()), ..self }
    }

    /// The same graph with each edge in both directions.
    pub fn undirected(self) -> Self {
        Self { undirected: true, ..self }
    }

    /// Runs an algorithm on several numbers of threads and partitions, without hints and early combining, and with its
    /// state saved and restored at every round. Gives the result if it is always the same, and otherwise says how.
    pub fn check<A: Algorithm>(&self, algorithm: &A) -> Result<Checked<A::Value>, Error> {
        let plain = Engine::default;
        let expected = self.run(algorithm, 1, 1, &mut plain())?;
        let ways = [
            ("without hints or early combining", 1, 1, plain().without_hints()),
            ("on 4 threads", 4, 1, plain().eager()),
            ("on 2 partitions", 2, 2, plain()),
            ("on 7 partitions", 3, 7, plain()),
            ("when it is saved and restored", 2, 3, plain().checking_replay()),
        ];
        for (way, threads, partitions, mut engine) in ways {
            let got = self
                .run(algorithm, threads, partitions, &mut engine)
                .map_err(|error| Error::Check(format!("it fails {way}: {error}")))?;
            let text = |result: &Checked<_>| [&result.csv, result.edges_csv.as_deref().unwrap_or_default()].concat();
            let (got, expected) = (text(&got) + "nothing", text(&expected) + "nothing");
            if let Some((got, expected)) = got.lines().zip(expected.lines()).find(|(got, expected)| got != expected) {
                return Err(Error::Check(format!("the result differs {way}: it has {got:?} instead of {expected:?}")));
            }
        }
        Ok(expected)
    }

    /// The result after each superstep of a vertex program, up to its last. Each is run from the start.
    pub fn steps<'a, P: VertexProgram>(
        &'a self,
        program: &'a P,
    ) -> impl Iterator<Item = Result<Checked<P::Value>, Error>> + 'a {
        let mut failed = false;
        (1..).map_while(move |supersteps| {
            let mut engine = Engine::default().stopping_after(supersteps);
            let result = (!failed).then(|| self.run(program, 1, 1, &mut engine))?;
            failed = result.is_err();
            (failed || engine.supersteps() >= supersteps).then_some(result)
        })
    }

    fn run<A: Algorithm>(
        &self,
        algorithm: &A,
        threads: usize,
        partitions: usize,
        engine: &mut Engine,
    ) -> Result<Checked<A::Value>, Error> {
        algorithm.check()?;
        rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| {
            let mut graph = self.load(algorithm, partitions, !algorithm.needs().ordered_edges)?;
            let Outcome { values, edges } = match algorithm.run(engine, &mut graph) {
                // A job need not say beforehand that one of its programs is a vertex program.
                Err(ProgramError::Graph(pregolya_graph::Error::VertexCut)) => {
                    graph = self.load(algorithm, partitions, false)?;
                    algorithm.run(engine, &mut graph)?
                }
                outcome => outcome?,
            };
            let copy = pregolya_exchange::encode(&values.0).and_then(|bytes| pregolya_exchange::decode(&bytes));
            let copy = crate::Values(copy.map_err(ProgramError::from)?);
            Ok(Checked {
                values: graph.collect(copy).map_err(ProgramError::from)?,
                csv: to_csv(&vertex_table::<A>(&graph, values)?)?,
                edges_csv: edges.map(|edges| to_csv(&edge_table(&graph, Some(edges))?)).transpose()?,
            })
        })
    }

    fn load(&self, algorithm: &impl Algorithm, partitions: usize, cuts_vertices: bool) -> Result<Graph, Error> {
        let failed = |error: std::io::Error| Cause::from(error).in_file(&std::env::temp_dir());
        let folder = tempfile::tempdir().map_err(failed)?;
        let write = |name: &str, text: &str| {
            let path = folder.path().join(name);
            std::fs::write(&path, text).map(|()| path).map_err(failed)
        };
        let vertices = self.vertices.as_ref().map(|text| write("vertices.csv", text)).transpose()?;
        let edges = write("edges.csv", &self.edges)?;
        let input = ReadOptions { undirected: self.undirected, vertices, ..ReadOptions::default() };
        let policy = Some(if cuts_vertices { "hash+low-degree" } else { "hash" }.into());
        Loader { input, cut: CutOptions { policy, ..CutOptions::into_parts(partitions) } }
            .load(edges, algorithm.needs())
    }
}

fn to_csv(table: &Table<'_>) -> Result<String, Error> {
    let mut bytes = Vec::new();
    pregolya_io::write_delimited(table, b',', &mut bytes, "the result".as_ref())?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Checks the laws of [`Combine`] on every pair and triple of the samples: the identity changes nothing, and neither
/// the order nor the grouping matters.
pub fn check_combiner<T: Combine + Clone + PartialEq + Debug>(samples: &[T]) -> Result<(), Error> {
    let both = |a: &T, b: &T| a.clone().combined(b.clone());
    let broken = |law: String| Err(Error::Check(law));
    if let Some(a) = samples.iter().find(|&a| both(a, &T::identity()) != *a || both(&T::identity(), a) != *a) {
        return broken(format!("the identity changes {a:?}"));
    }
    if let Some((a, b)) = iproduct!(samples, samples).find(|(a, b)| both(a, b) != both(b, a)) {
        return broken(format!("combining is not commutative for {a:?} and {b:?}"));
    }
    match iproduct!(samples, samples, samples).find(|(a, b, c)| both(&both(a, b), c) != both(a, &both(b, c))) {
        Some((a, b, c)) => broken(format!("combining is not associative for {a:?}, {b:?} and {c:?}")),
        None => Ok(()),
    }
}
