//! The command that says what a graph is like, and what running on it takes.

use indicatif::{HumanBytes, HumanCount};
use pregolya_graph::IdList;

use super::job::Job;
use super::options::Options;
use super::summary::aligned;
use crate::algorithms::{Census, Degrees};
use crate::{Engine, Error, Facts, Graph, Needs, ProgramError, WeightUse, memory};

/// The peak of one process, in bytes for each vertex, and for each edge if that is directed and if it is not. These are
/// rounded up from runs on skewed, random and road graphs.
const FOOTPRINTS: [(&str, u64, [u64; 2]); 11] = [
    ("pagerank", 30, [9, 13]),
    ("bfs", 20, [14, 13]),
    ("sssp", 30, [10, 15]),
    ("components", 16, [8, 8]),
    ("scc", 20, [14, 13]),
    ("triangles", 70, [21, 21]),
    ("lcc", 70, [21, 21]),
    ("kcore", 40, [17, 17]),
    ("cdlp", 30, [14, 13]),
    ("leiden", 100, [50, 50]),
    ("betweenness", 110, [22, 22]),
];
const AT_REST: u64 = 24 << 20;
/// What a text id takes while it is numbered, beside three copies of its bytes.
const TEXT_ID: u64 = 80;

/// The arguments of `pregolya info`.
#[derive(clap::Args)]
#[command(mut_arg("output", |output| output.hide(true)), mut_arg("top", |top| top.hide(true)))]
pub struct InfoCommand {
    #[command(flatten)]
    options: Options,
}

impl InfoCommand {
    /// The command, ready to run.
    pub fn job(&self) -> Job<'_> {
        let options = &self.options;
        let check = move || match options.output.is_some() || options.output_format.is_some() || options.top.is_some() {
            true => Err(ProgramError::Program("info has no rows to write; for JSON, pass --stats -".into()).into()),
            false => Ok(()),
        };
        let job = Job::new(options, check, move |session| {
            let mut graph = session.load(Needs { weights: WeightUse::IfNamed, ..Census::NEEDS })?;
            let census = Census::of(&mut Engine::default(), &mut graph)?;
            let text =
                [counts(graph.facts(), &census), degrees(graph.facts(), &census), footprints(&graph)?].join("\n");
            session.done.stats.census = Some(census);
            session.begin_writing();
            let is_taken = options.stats.iter().chain(&options.report).any(|path| path.as_os_str() == "-");
            if is_taken { Ok(()) } else { session.print(&text) }
        });
        Job { has_rows: false, ..job }
    }
}

fn counts(facts: &Facts, census: &Census) -> String {
    let lines = [
        ("vertices", facts.vertices),
        ("  isolated", census.isolated),
        (if facts.undirected { "undirected edges" } else { "directed edges" }, facts.edges),
        ("  self-loops", census.loops),
        ("  repeats", census.repeats),
    ];
    aligned(&lines.map(|(name, count)| vec![name.into(), HumanCount(count).to_string()]))
}

fn degrees(facts: &Facts, census: &Census) -> String {
    let (outward, inward) = (&census.out_degrees, &census.in_degrees);
    let ways = if facts.undirected { vec![("vertices", outward)] } else { vec![("out", outward), ("in", inward)] };
    let line = |name: String, cell: &dyn Fn(&(&str, &Degrees)) -> String| {
        [name].into_iter().chain(ways.iter().map(cell)).collect()
    };
    let mut lines = vec![line("degree".into(), &|way| way.0.into())];
    for bin in 0..outward.histogram.len().max(inward.histogram.len()) {
        lines.push(line(Degrees::label(bin), &|way| HumanCount(*way.1.histogram.get(bin).unwrap_or(&0)).to_string()));
    }
    let ends = if facts.undirected { 2 * facts.edges - census.loops } else { facts.edges };
    lines.push(line("mean".into(), &|_| format!("{:.1}", ends as f64 / facts.vertices.max(1) as f64)));
    lines.push(line("most".into(), &|way| HumanCount(way.1.most).to_string()));
    aligned(&lines)
}

fn footprints(graph: &Graph) -> Result<String, Error> {
    let id_bytes = graph.homes().hosted.iter().map(|home| match &home.ids {
        IdList::Texts(texts) => texts.parts().0.len() as u64 * 3 + texts.len() as u64 * TEXT_ID,
        IdList::Integers(numbers) => numbers.len() as u64 * 48,
        IdList::Naturals(_) => 0,
    });
    let (ids, facts) =
        (graph.exchange().all_reduce(id_bytes, |a, b| a + b).map_err(ProgramError::from)?, graph.facts());
    let room = memory::available().zip(memory::allocated()).map(|(free, own)| free + own);
    let line = |(name, per_vertex, per_edge): (&str, u64, [u64; 2])| {
        let run = per_vertex * facts.vertices + per_edge[usize::from(facts.undirected)] * facts.edges;
        let bytes = AT_REST + (run + ids / 3).max(ids + 8 * facts.edges);
        let note = room
            .filter(|&room| bytes > room)
            .map(|room| format!("more than the {} here; see --memory and --workers", HumanBytes(room)));
        vec![name.into(), HumanBytes(bytes).to_string(), note.unwrap_or_default()]
    };
    let header = ["algorithm", "memory, about", ""].map(String::from).to_vec();
    Ok(aligned(&[header].into_iter().chain(FOOTPRINTS.map(line)).collect::<Vec<_>>()))
}
