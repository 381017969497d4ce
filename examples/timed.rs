//! Runs a built-in algorithm through the library, as a Rust program would. It prints the seconds from the file to record
//! batches, and those that a second run computes for.
//!
//!     cargo run --release --example timed -- pagerank samples/glossary.csv

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, Parser};
use pregolya::algorithms::{Betweenness, Bfs, Cdlp, Components, KCore, Lcc, Leiden, PageRank, Scc, Sssp, Triangles};
use pregolya::{Algorithm, Engine, Error, Loader};

#[derive(Args)]
struct Job<A: Args> {
    edges: PathBuf,
    #[command(flatten)]
    algorithm: A,
    #[command(flatten)]
    loader: Loader,
}

impl<A: Args + Algorithm> Job<A> {
    fn seconds(&self) -> Result<[f64; 2], Error> {
        let start = Instant::now();
        let mut graph = self.loader.load(&self.edges, self.algorithm.needs())?;
        pregolya::run(&self.algorithm, &mut Engine::default(), &mut graph)?.record_batches()?;
        let (job, start) = (start.elapsed(), Instant::now());
        let _outcome = self.algorithm.run(&mut Engine::default(), &mut graph)?;
        Ok([job, start.elapsed()].map(|time| time.as_secs_f64()))
    }
}

macro_rules! choices {
    ($($name:ident($algorithm:ty)),*) => {
        #[derive(Parser)]
        enum Choice {
            $($name(Job<$algorithm>)),*
        }

        fn main() -> Result<(), Error> {
            println!("{:?}", match Choice::parse() { $(Choice::$name(job) => job.seconds()?),* });
            Ok(())
        }
    };
}

choices!(
    Pagerank(PageRank),
    Bfs(Bfs),
    Sssp(Sssp),
    Components(Components),
    Scc(Scc),
    Triangles(Triangles),
    Lcc(Lcc),
    Kcore(KCore),
    Cdlp(Cdlp),
    Leiden(Leiden),
    Betweenness(Betweenness)
);
