//! Random graphs, random cuts, and running an algorithm to the text of its result.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use pregolya::partition::{Arrival, EdgeRule, Endpoint, MasterRule, Policy, Totals};
use pregolya::{Algorithm, CutOptions, Engine, Error, Graph, Loader, Needs, ReadOptions, Table};
use tempfile::TempDir;

pub type Edge = (usize, usize, f64);

/// A multigraph with loops, in which vertex `v` has the `v`-th id in id order.
#[derive(Clone)]
pub struct Sample {
    pub ids: Vec<String>,
    pub edges: Vec<Edge>,
    pub undirected: bool,
}

impl Sample {
    pub fn numbered(vertices: usize, edges: impl IntoIterator<Item = (usize, usize)>, undirected: bool) -> Self {
        let edges = edges.into_iter().map(|(source, target)| (source, target, 1.0)).collect();
        Self { ids: (0..vertices).map(|id| id.to_string()).collect(), edges, undirected }
    }

    /// The seed picks the kind of ids, of weights and of shape.
    pub fn random(seed: u64, vertices: usize, edges: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let id = |vertex: usize| match seed % 5 {
            0 => vertex.to_string(),
            1 => (3 * vertex + 7).to_string(),
            2 => (i128::from(i64::MIN) + vertex as i128 * (3 << 63) / vertices as i128).to_string(),
            3 => (vertex * (u32::MAX as usize / vertices)).to_string(),
            _ => format!("{vertex:07}{}", ["", "é", " with spaces, a comma and \"quotes\"", "\nx"][vertex % 4]),
        };
        let skew = random.i32(1..4);
        let weights = random.u8(..4);
        let mut edge = || {
            let [source, target] =
                [(); 2].map(|()| (random.f64().powi(skew) * vertices as f64) as usize * 7919 % vertices);
            let weight = match weights {
                0 => f64::from(random.u8(..)),
                1 => f64::from(random.u8(..4)) / 4.0,
                2 => random.f64(),
                _ => 10f64.powi(random.i32(-6..6)),
            };
            (source, target, weight)
        };
        Self {
            ids: (0..vertices).map(id).collect(),
            edges: (0..edges).map(|_| edge()).collect(),
            undirected: seed % 2 == 1,
        }
    }

    /// Every edge in each direction that it has.
    pub fn arcs(&self) -> Vec<Edge> {
        let reversed = self.edges.iter().filter(|edge| self.undirected && edge.0 != edge.1);
        self.edges.iter().copied().chain(reversed.map(|&(source, target, weight)| (target, source, weight))).collect()
    }

    /// Writes both tables, with their rows shuffled.
    pub fn write(&self, seed: u64) -> Files {
        let quoted = |vertex: usize| match &self.ids[vertex] {
            id if id.contains([',', '\n']) => format!("\"{}\"", id.replace('"', "\"\"")),
            id => id.clone(),
        };
        let table = |header: &str, mut rows: Vec<String>| {
            fastrand::Rng::with_seed(seed).shuffle(&mut rows);
            format!("{header}\n{}", rows.concat())
        };
        let edges = self
            .edges
            .iter()
            .map(|&(source, target, weight)| format!("{},{},{weight}\n", quoted(source), quoted(target)));
        let mut files = Files::new("edges.csv", table("src,dst,weight", edges.collect()));
        let vertices = (0..self.ids.len()).map(|vertex| quoted(vertex) + "\n");
        files = files.with_vertices("vertices.csv", table("id", vertices.collect()));
        files.options.undirected = self.undirected;
        files
    }

    /// The second column of a result for this graph, after checking that the first has its ids in order.
    pub fn column(&self, result: &str) -> Vec<String> {
        let rows: Vec<_> = csv::Reader::from_reader(result.as_bytes()).into_records().map(Result::unwrap).collect();
        assert!(rows.iter().map(|row| &row[0]).eq(&self.ids), "the result's ids are not the graph's");
        rows.iter().map(|row| row[1].to_owned()).collect()
    }

    pub fn numbers(&self, result: &str) -> Vec<Option<f64>> {
        self.column(result).iter().map(|cell| (!cell.is_empty()).then(|| cell.parse().unwrap())).collect()
    }
}

pub struct Files {
    folder: TempDir,
    pub edges: PathBuf,
    pub options: ReadOptions,
}

impl Files {
    pub fn new(name: &str, content: impl AsRef<[u8]>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let edges = folder.path().join(name);
        std::fs::write(&edges, content).unwrap();
        Self { folder, edges, options: ReadOptions::default() }
    }

    pub fn with_vertices(mut self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        self.options.vertices = Some(path);
        self
    }

    pub fn with(mut self, set: impl FnOnce(&mut ReadOptions)) -> Self {
        set(&mut self.options);
        self
    }

    pub fn load(&self, cut: Cut, needs: Needs) -> Result<Graph, Error> {
        Loader { input: self.options.clone(), cut: cut.options() }.load(&self.edges, needs)
    }

    pub fn try_run(&self, algorithm: &impl Algorithm, cut: Cut, mut engine: Engine) -> Result<String, Error> {
        let mut graph = self.load(cut, algorithm.needs())?;
        Ok(to_csv(&pregolya::run(algorithm, &mut engine, &mut graph)?))
    }

    pub fn run(&self, algorithm: &impl Algorithm) -> String {
        self.try_run(algorithm, Cut::Contiguous(1), Engine::default()).unwrap()
    }
}

pub fn to_csv(table: &Table<'_>) -> String {
    let mut bytes = Vec::new();
    pregolya::write_delimited(table, b',', &mut bytes, "memory".as_ref()).unwrap();
    String::from_utf8(bytes).unwrap()
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[derive(Clone, Copy, Debug)]
pub enum Cut {
    Contiguous(usize),
    Random(usize, RandomRules),
    Named(usize, &'static str, &'static str),
}

impl Cut {
    pub fn options(self) -> CutOptions {
        let (partitions, rules, policy) = match self {
            Self::Contiguous(partitions) => (partitions, Some(Policy::default()), None),
            Self::Random(partitions, rules) => (partitions, Some(Policy::new("random", rules, rules)), None),
            Self::Named(partitions, master, edge) => (partitions, None, Some(format!("{master}+{edge}"))),
        };
        CutOptions { rules, policy, hub_degree: 5, ..CutOptions::into_parts(partitions) }
    }

    /// Masters at random, with edges at random too or else at their sources.
    pub fn random(partitions: usize, seed: u64, cut_vertices: bool) -> Self {
        Self::Random(partitions, RandomRules { seed, cut_vertices })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RandomRules {
    seed: u64,
    cut_vertices: bool,
}

impl RandomRules {
    fn pick(self, key: impl Hash, partitions: usize) -> usize {
        let mut hasher = DefaultHasher::new();
        (self.seed, key).hash(&mut hasher);
        hasher.finish() as usize % partitions
    }
}

impl MasterRule for RandomRules {
    fn master(&self, vertex: &Arrival<'_>, totals: &Totals) -> usize {
        self.pick(vertex.vertex, totals.partitions)
    }
}

impl EdgeRule for RandomRules {
    fn owner(&self, source: Endpoint, target: Endpoint, totals: &Totals) -> usize {
        if self.cut_vertices { self.pick((source.vertex, target.vertex), totals.partitions) } else { source.master }
    }
}
