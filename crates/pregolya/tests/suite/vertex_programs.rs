//! What the engine promises to vertex programs.

use std::collections::BTreeMap;

use pregolya::testing::{TestGraph, check_combiner};
use pregolya::{Combine, Combiner, Engine, ExactSum, Id, Master, Min, Missing, Needs, Row, Sum, Vertex, VertexProgram};
use serde::{Deserialize, Serialize};

use crate::support::{Cut, Sample};

/// What a vertex of [`Chaos`] does; the numbers stand for ids, which may not exist.
#[derive(Clone, Copy)]
enum Deed {
    Send(usize),
    SendAlongEdges,
    RemoveEdges(usize, usize),
    RemoveVertex(usize),
    AddVertex(usize),
    AddEdge(usize, usize),
}

/// Does arbitrary things for a few supersteps, and logs all that it sees.
struct Chaos {
    ids: Vec<Id>,
    creates: bool,
}

const SUPERSTEPS: u64 = 5;

fn deeds(id: &Id, superstep: u64, ids: usize, changes: bool) -> (Vec<Deed>, bool) {
    let mut random = fastrand::Rng::with_seed(id.as_ref().stable_hash() ^ superstep);
    let deed = |_| match (random.u8(..if changes { 9 } else { 4 }), random.usize(..ids), random.usize(..ids)) {
        (0..3, to, _) => Deed::Send(to),
        (3, ..) => Deed::SendAlongEdges,
        (4, a, b) => Deed::RemoveEdges(a, b),
        (5, id, _) => Deed::RemoveVertex(id),
        (6, id, _) => Deed::AddVertex(id),
        (_, a, b) => Deed::AddEdge(a, b),
    };
    ((0..3).map(deed).collect(), random.bool())
}

/// Requests do not compile unless the program says that it changes the graph, so there are two programs.
macro_rules! chaos {
    ($name:ident, $changes:literal, $request:expr) => {
        struct $name(Chaos);

        impl VertexProgram for $name {
            type Value = String;
            type Edge = f64;
            type Message = String;
            type Aggregate = ();
            type Shared = ();

            const CHANGES_GRAPH: bool = $changes;

            fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[String]) {
                let (id, superstep, ids) = (vertex.id(), vertex.superstep(), &self.0.ids);
                let edges: Vec<_> = vertex.edges().map(|edge| (vertex.target(edge), vertex[edge])).collect();
                *vertex.value += &format!("{superstep}{messages:?}{edges:?}");
                vertex.edges().for_each(|edge| vertex[edge] += 1.0);
                let (deeds, halts) = deeds(&id, superstep, ids.len(), $changes);
                for (number, deed) in deeds.into_iter().enumerate() {
                    let note = format!("{id}#{number}");
                    match deed {
                        Deed::Send(to) => vertex.send(&ids[to], note),
                        Deed::SendAlongEdges => vertex.send_to_neighbours(note),
                        request => $request(vertex, ids, request, note, number),
                    }
                }
                if halts {
                    vertex.vote_to_halt();
                }
            }

            fn master(&self, master: &mut Master<'_, (), ()>) {
                if master.superstep() + 1 == SUPERSTEPS {
                    master.stop();
                }
            }

            fn missing_vertex(&self, _: &Id) -> Missing<String> {
                if self.0.creates { Missing::Create("created".into()) } else { Missing::Drop }
            }

            fn conflicting_vertices(&self, _: &Id, kept: String, other: String) -> Result<String, String> {
                Ok(kept + "+" + &other)
            }
        }
    };
}

chaos!(Fixed, false, |_: &mut Vertex<'_, Fixed>, _, _, _, _| ());
chaos!(Changing, true, request);

fn request(vertex: &mut Vertex<'_, Changing>, ids: &[Id], deed: Deed, note: String, number: usize) {
    match deed {
        Deed::RemoveEdges(a, b) => vertex.remove_edges(&ids[a], &ids[b]),
        Deed::RemoveVertex(id) => vertex.remove_vertex(&ids[id]),
        Deed::AddVertex(id) => vertex.add_vertex(&ids[id], note),
        Deed::AddEdge(a, b) => vertex.add_edge(&ids[a], &ids[b], number as f64),
        Deed::Send(_) | Deed::SendAlongEdges => {}
    }
}

#[derive(Default)]
struct Model {
    value: String,
    edges: Vec<(Id, f64)>,
    inbox: Vec<String>,
    halted: bool,
}

/// Pregel's rules, word for word, on one map.
fn serial_chaos(sample: &Sample, ids: &[Id], changes: bool, creates: bool) -> BTreeMap<Id, Model> {
    let loaded: Vec<Id> = sample.ids.iter().map(|id| id.as_str().into()).collect();
    let mut graph: BTreeMap<Id, Model> = loaded.iter().map(|id| (id.clone(), Model::default())).collect();
    sample
        .arcs()
        .into_iter()
        .for_each(|(a, b, weight)| graph.get_mut(&loaded[a]).unwrap().edges.push((loaded[b].clone(), weight)));
    let sort = |graph: &mut BTreeMap<Id, Model>| {
        graph.values_mut().for_each(|own| own.edges.sort_by(|a, b| a.partial_cmp(b).unwrap()))
    };
    for superstep in 0..SUPERSTEPS {
        sort(&mut graph);
        let (mut requests, mut messages) = (Vec::new(), Vec::new());
        for (id, own) in graph.iter_mut().filter(|(_, own)| !own.halted || !own.inbox.is_empty()) {
            own.value += &format!("{superstep}{:?}{:?}", std::mem::take(&mut own.inbox), own.edges);
            own.edges.iter_mut().for_each(|edge| edge.1 += 1.0);
            let (deeds, halts) = deeds(id, superstep, ids.len(), changes);
            own.halted = halts;
            for (number, deed) in deeds.into_iter().enumerate() {
                let note = format!("{id}#{number}");
                match deed {
                    Deed::Send(to) => messages.push((ids[to].clone(), note)),
                    Deed::SendAlongEdges => {
                        messages.extend(own.edges.iter().map(|edge| (edge.0.clone(), note.clone())))
                    }
                    Deed::RemoveEdges(..) => requests.push((0, deed, note, number)),
                    Deed::RemoveVertex(_) => requests.push((1, deed, note, number)),
                    Deed::AddVertex(_) => requests.push((2, deed, note, number)),
                    Deed::AddEdge(..) => requests.push((3, deed, note, number)),
                }
            }
        }
        fn addressed<'a>(graph: &'a mut BTreeMap<Id, Model>, id: &Id, creates: bool) -> Option<&'a mut Model> {
            if creates {
                graph.entry(id.clone()).or_insert_with(|| Model { value: "created".into(), ..Model::default() });
            }
            graph.get_mut(id)
        }
        requests.sort_by_key(|request| request.0);
        for (_, deed, note, number) in requests {
            match deed {
                Deed::RemoveEdges(a, b) => {
                    graph.get_mut(&ids[a]).into_iter().for_each(|own| own.edges.retain(|edge| edge.0 != ids[b]))
                }
                Deed::RemoveVertex(id) => drop(graph.remove(&ids[id])),
                Deed::AddVertex(id) => {
                    let entry = graph.entry(ids[id].clone()).and_modify(|own| own.value += "+").or_default();
                    (entry.value, entry.halted) = (entry.value.clone() + &note, false);
                }
                Deed::AddEdge(a, b) => addressed(&mut graph, &ids[a], creates)
                    .into_iter()
                    .for_each(|own| own.edges.push((ids[b].clone(), number as f64))),
                _ => {}
            }
        }
        for (to, note) in messages.into_iter().filter(|_| superstep + 1 < SUPERSTEPS) {
            addressed(&mut graph, &to, creates).into_iter().for_each(|own| own.inbox.push(note.clone()));
        }
    }
    sort(&mut graph);
    graph
}

#[test]
fn messages_halting_and_graph_changes_follow_a_serial_model() {
    for seed in 0..30 {
        let vertices = if seed < 28 { 3 + seed as usize } else { 2500 };
        let mut sample = Sample::random(seed, vertices, 3 * vertices);
        // Only every third id is loaded, so that added vertices fall between, and several into one gap.
        let ids: Vec<Id> = (0..3 * vertices as u64)
            .map(|id| if seed % 3 == 0 { format!("v{id:05}").into() } else { id.into() })
            .collect();
        sample.ids = ids.iter().skip(1).step_by(3).map(Id::to_string).collect();
        let edges: String = sample
            .edges
            .iter()
            .map(|&(a, b, weight)| format!("{},{},{weight}\n", sample.ids[a], sample.ids[b]))
            .collect();
        let graph = TestGraph::new(format!("src,dst,weight\n{edges}"))
            .with_vertices(format!("id\n{}\n", sample.ids.join("\n")));
        let graph = if sample.undirected { graph.undirected() } else { graph };
        for (changes, creates) in [(false, false), (true, false), (true, true)] {
            let model = serial_chaos(&sample, &ids, changes, creates);
            let program = Chaos { ids: ids.clone(), creates };
            let result = if changes { graph.check(&Changing(program)) } else { graph.check(&Fixed(program)) }.unwrap();
            let way = format!("seed {seed}, changes {changes}, creates {creates}");
            assert!(
                result.values.iter().map(|(id, value)| (id, value)).eq(model.iter().map(|(id, own)| (id, &own.value))),
                "{way}"
            );
            let edges = model.iter().flat_map(|(id, own)| {
                own.edges.iter().map(move |(target, value)| (id.clone(), target.clone(), *value))
            });
            let written = result.edges_csv.unwrap();
            let written = written.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>());
            let written = written.map(|row| (Id::from(row[0]), Id::from(row[1]), row[2].parse::<f64>().unwrap()));
            assert!(written.eq(edges.filter(|edge| model.contains_key(&edge.1))), "{way}");
        }
    }
}

/// A program whose `compute` is a function, for short tests.
struct Simple<const CHANGES: bool>(fn(&mut Vertex<'_, Self>, &[Sum<i64>]));

impl<const CHANGES: bool> VertexProgram for Simple<CHANGES> {
    type Value = i64;
    type Edge = ();
    type Message = Sum<i64>;
    type Aggregate = ();
    type Shared = ();

    const COMBINER: Combiner<Sum<i64>> = Combiner::EARLY;
    const CHANGES_GRAPH: bool = CHANGES;

    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[Sum<i64>]) {
        self.0(vertex, messages);
        vertex.vote_to_halt();
    }
}

fn failure<const CHANGES: bool>(edges: &str, program: Simple<CHANGES>) -> String {
    TestGraph::new(format!("src,dst\n{edges}\n")).check(&program).err().unwrap().to_string()
}

#[test]
fn errors_name_the_sender_the_target_and_the_superstep() {
    let to_nobody = Simple::<false>(|vertex, _| match vertex.superstep() {
        0 => vertex.send_to_neighbours(Sum(1)),
        _ => vertex.send(&"nobody".into(), Sum(1)),
    });
    assert_eq!(
        failure("a,b", to_nobody),
        r#"vertex "b" failed in superstep 1: it sent a message to "nobody", which is not a vertex"#
    );
    let to_removed = Simple::<true>(|vertex, _| {
        vertex.remove_vertex(&2.into());
        vertex.send_to_neighbours(Sum(1));
    });
    assert_eq!(
        failure("1,2", to_removed),
        r#"vertex "1" failed in superstep 0: it sent a message to "2", which is not a vertex"#
    );
    assert!(failure("1,2", Simple::<true>(|vertex, _| vertex.add_vertex(&"x".into(), 0))).contains("ids are integers"));
    let panics = Simple::<false>(|vertex, _| assert!(vertex.id() != 2.into(), "out of cheese"));
    assert_eq!(failure("1,2", panics), r#"vertex "2" failed in superstep 0: out of cheese"#);
}

#[test]
fn messages_that_cancel_out_still_wake_their_target() {
    let edges: String = (0..9000).map(|edge| format!("{},{}\n", edge % 1000, 1000 + edge % 7)).collect();
    let program = Simple::<false>(|vertex, messages| {
        *vertex.value += messages.len() as i64;
        [1, -1].into_iter().for_each(|term| vertex.send_to_neighbours(Sum(term)));
    });
    let values = TestGraph::new(format!("src,dst\n{edges}")).check(&program).unwrap().values;
    assert!(values.iter().map(|(_, woken)| *woken).eq([0; 1000].into_iter().chain([1; 7])));
}

#[test]
fn an_integer_finds_its_vertex_among_text_ids() {
    let program = Simple::<false>(|vertex, messages| match messages {
        [] => vertex.send(&7.into(), Sum(1)),
        _ => *vertex.value = messages[0].0 + i64::from(vertex.id() == 7.into()),
    });
    assert_eq!(TestGraph::new("src,dst\nx,7\n10,x\n").check(&program).unwrap().csv, "id,value\n10,0\n7,4\nx,0\n");
}

#[test]
fn steps_show_each_superstep() {
    let program = Simple::<false>(|vertex, _| {
        *vertex.value += 1;
        vertex.send_to_neighbours(Sum(1));
    });
    let graph = TestGraph::new("src,dst\n1,2\n2,3\n");
    let steps: Vec<Vec<i64>> =
        graph.steps(&program).map(|step| step.unwrap().values.iter().map(|row| row.1).collect()).collect();
    assert_eq!(steps, [[1, 1, 1], [1, 2, 2], [1, 2, 3]]);
    assert_eq!(graph.steps(&Simple::<true>(|vertex, _| vertex.remove_vertex(&2.into()))).count(), 1);
}

/// Wrongly declares a sum of floats associative.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct FloatSum(f64);

impl Combine for FloatSum {
    fn identity() -> Self {
        Self(0.0)
    }

    fn combine(&mut self, other: Self) {
        self.0 += other.0;
    }
}

struct AddsFloats;

impl VertexProgram for AddsFloats {
    type Value = f64;
    type Edge = ();
    type Message = FloatSum;
    type Aggregate = ();
    type Shared = ();

    const COMBINER: Combiner<FloatSum> = Combiner::EARLY;
    const VERTEX_COLUMNS: &[&str] = &["term"];

    fn init(&self, row: Row<'_>) -> Result<f64, String> {
        row.get("term")
    }

    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[FloatSum]) {
        match messages {
            [] => vertex.send_to_neighbours(FloatSum(*vertex.value)),
            _ => *vertex.value = messages[0].0,
        }
        vertex.vote_to_halt();
    }
}

#[test]
fn the_harness_catches_a_combiner_that_breaks_the_laws() {
    let terms = [0.1, 0.2, 0.3, -1e17];
    assert!(check_combiner(&terms.map(ExactSum::new)).is_ok() && check_combiner(&terms.map(Min)).is_ok());
    assert!(check_combiner(&terms.map(FloatSum)).unwrap_err().to_string().contains("not associative"));

    let rows = |row: fn(u32) -> String| (0..60).map(row).collect::<String>();
    let graph = TestGraph::new("src,dst\n".to_owned() + &rows(|vertex| format!("{vertex},{}\n", vertex % 3)));
    let graph = graph
        .with_vertices("id,term\n".to_owned() + &rows(|vertex| format!("{vertex},{}\n", 1.0 / f64::from(vertex + 3))));
    assert!(graph.check(&AddsFloats).err().unwrap().to_string().contains("the result differs"));
}

#[test]
fn columns_are_read_as_people_save_them_or_refused_by_name() {
    let run = |vertices: &str| {
        TestGraph::new("src,dst\na,b\n").with_vertices(vertices).check(&AddsFloats).map(|result| result.csv)
    };
    assert_eq!(run("Prices\n\nid;Term\nb;0\na;1,5\n").unwrap(), "id,value\na,1.5\nb,1.5\n");
    assert_eq!(
        run("id,term\na,1\nb,x\n").unwrap_err().to_string(),
        r#"in the row of vertex "b": expected f64 in the column "term", found "x""#
    );
    assert!(run("id,other\na,1\nb,2\n").unwrap_err().to_string().contains("vertices.csv:1: the column \"term\""));
    assert!(TestGraph::new("src,dst\na,b\n").check(&AddsFloats).err().unwrap().to_string().contains("--vertices"));
}

#[test]
fn a_vertex_cut_is_refused() {
    let mut graph = Sample::random(0, 20, 80).write(0).load(Cut::random(3, 0, true), Needs::NONE).unwrap();
    assert!(
        Engine::default().run(&mut graph, &Simple::<false>(|_, _| ())).unwrap_err().to_string().contains("`source`")
    );
}
