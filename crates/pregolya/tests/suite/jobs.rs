//! Several programs in turn, derived graphs, and readers of one's own.

use std::path::Path;

use pregolya::testing::TestGraph;
use pregolya::{
    Algorithm, CutOptions, EdgeValue, Engine, Graph, Id, Loader, Needs, Outcome, PlugInError, ProgramError, Reader,
    Row, Sink, Split, Vertex, VertexProgram, WeightUse, derived,
};
use serde::{Deserialize, Serialize};

use crate::support::to_csv;

#[derive(Clone, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
struct Road {
    length: f64,
    name: String,
}

impl EdgeValue for Road {
    const WEIGHTS: WeightUse = WeightUse::Required;
    const COLUMNS: &[&str] = &["name"];

    fn from_row(row: Row<'_>) -> Result<Self, String> {
        Ok(Self { length: row.weight(), name: row.get("name")? })
    }
}

/// Adds the lengths of its edges to each vertex, and then doubles them.
struct Doubles;

impl VertexProgram for Doubles {
    type Value = f64;
    type Edge = Road;
    type Message = ();
    type Aggregate = ();
    type Shared = ();

    const VERTEX_COLUMNS: &[&str] = &["height"];

    fn init(&self, row: Row<'_>) -> Result<f64, String> {
        row.get("height")
    }

    fn compute(&self, vertex: &mut Vertex<'_, Self>, _: &[()]) {
        for edge in vertex.edges() {
            *vertex.value += vertex[edge].length;
            vertex[edge].length *= 2.0;
        }
        vertex.vote_to_halt();
    }
}

type Outcomes = Result<Outcome<f64, Road>, ProgramError>;

struct Job(fn(&mut Engine, &mut Graph) -> Outcomes);

impl Algorithm for Job {
    type Value = f64;
    type Edge = Road;

    fn needs(&self) -> Needs {
        Doubles.needs()
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Outcomes {
        self.0(engine, graph)
    }
}

fn roads() -> TestGraph {
    TestGraph::new("src,dst,length,name\na,b,1,low\na,b,1,high\nb,c,2,long\nc,c,3,loop\nd,a,4,last\n")
        .with_vertices("id,height\na,100\nb,200\nc,300\nd,400\n")
}

/// The rows of the vertices and of the edges, each on one line.
fn rows(graph: &TestGraph, job: Job) -> [String; 2] {
    let result = graph.check(&job).unwrap();
    [result.csv, result.edges_csv.unwrap_or_default()]
        .map(|csv| csv.replace(".0", "").lines().skip(1).collect::<Vec<_>>().join(" "))
}

#[test]
fn values_of_vertices_and_edges_carry_over() {
    let twice = Job(|engine, graph| {
        let first = engine.run(graph, &Doubles)?;
        engine.run_from(graph, &Doubles, first)
    });
    assert_eq!(
        rows(&roads(), twice),
        ["a,106 b,206 c,309 d,412", "a,b,4,high a,b,4,low b,c,8,long c,c,12,loop d,a,16,last"]
    );
}

#[test]
fn a_reversed_graph_keeps_weights_and_columns() {
    let job = Job(|engine, graph| {
        *graph = derived::reversed(graph)?;
        engine.run(graph, &Doubles)
    });
    assert_eq!(
        rows(&roads(), job),
        ["a,104 b,202 c,305 d,400", "a,d,8,last b,a,2,high b,a,2,low c,b,4,long c,c,6,loop"]
    );
}

#[test]
fn a_filtered_graph_has_what_is_left_in_both_directions() {
    let job = Job(|engine, graph| {
        *graph = derived::filtered(graph, graph.ids()?.map(|id| *id != "d".into()), |length| length > 1.0)?;
        engine.run(graph, &Doubles)
    });
    assert_eq!(rows(&roads().undirected(), job), ["a,100 b,202 c,305", "b,c,4,long c,b,4,long c,c,6,loop"]);
}

#[test]
fn values_come_back_from_a_contracted_graph() {
    let job = Job(|engine, graph| {
        let labels = graph.ids()?.map(|id| Id::from(if *id < "c".into() { "west" } else { "east" }));
        let mut small = derived::contracted(graph, &labels)?;
        let zeros = small.ids()?.map(|_| 0.0);
        let totals = engine.run_from(&mut small, &Doubles, zeros)?.values;
        Ok(small.look_up(totals, &labels)?.map(|total| total.unwrap()).into())
    });
    assert_eq!(rows(&roads(), job), ["a,2 b,2 c,4 d,4", ""]);
}

#[test]
fn values_of_another_graph_are_refused() {
    let job = Job(|engine, graph| {
        let fewer = derived::filtered(graph, graph.ids()?.map(|id| *id == "a".into()), |_| true)?;
        engine.run_from(graph, &Doubles, fewer.ids()?.map(|_| 0.0))
    });
    let with_edges = Job(|engine, graph| {
        let outcome = engine.run(graph, &Doubles)?;
        engine.run_from(&mut derived::reversed(graph)?, &Doubles, outcome)
    });
    assert!(
        [job, with_edges].iter().all(|job| roads().check(job).err().unwrap().to_string().contains("another graph"))
    );
}

/// Makes up a cycle as long as the source's name, each split its share.
struct Cycle;

impl Reader for Cycle {
    fn read(&self, source: &Path, split: Split, sink: &mut Sink<'_>) -> Result<(), PlugInError> {
        let length: u64 = source.to_string_lossy().parse()?;
        for vertex in (0..length).skip(split.index).step_by(split.count) {
            sink.vertex(vertex, &["10"])?;
            sink.edge(vertex, (vertex + 1) % length, 3.0 - vertex as f64, &["road"])?;
        }
        Ok(())
    }
}

#[test]
fn a_reader_of_ones_own_gives_ids_weights_and_columns() {
    let load = |partitions, source| {
        Loader { cut: CutOptions::into_parts(partitions), ..Loader::default() }.load_from(
            &Cycle,
            source,
            Doubles.needs(),
        )
    };
    for partitions in [1, 2] {
        let mut graph = load(partitions, "3").unwrap();
        assert_eq!(
            to_csv(&pregolya::run(&Doubles, &mut Engine::default(), &mut graph).unwrap()),
            "id,value\n0,13.0\n1,12.0\n2,11.0\n"
        );
    }
    assert!(load(1, "5").err().unwrap().to_string().starts_with("5: expected a finite weight"));
}
