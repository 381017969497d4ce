//! PageRank as a plain vertex program, with a send for each edge. The benchmark compares it with the built-in one.
//!
//!     cargo run --release --example pagerank -- edges.csv --iterations 10 [--no-combiner]

use pregolya::command::Command;
use pregolya::{BoundedSum, Combine, Combiner, Vertex, VertexProgram};

const DAMPING: f64 = 0.85;

type Mass = BoundedSum<2>;

pub struct PageRank<const COMBINED: bool> {
    pub iterations: u64,
}

impl<const COMBINED: bool> VertexProgram for PageRank<COMBINED> {
    type Value = f64;
    type Edge = ();
    type Message = Mass;
    /// The rank of the vertices that have no edge to send it along.
    type Aggregate = Mass;
    type Shared = ();

    const COMBINER: Combiner<Mass> = if COMBINED { Combiner::EARLY } else { Combiner::NONE };

    #[inline(always)]
    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[Mass]) {
        let received = messages.iter().copied().fold(Mass::identity(), Mass::combined);
        let [received, stranded] = [received, *vertex.aggregated()].map(|sum| sum.get().expect("ranks sum to 1"));
        let teleporting = if vertex.superstep() == 0 { 1.0 } else { 1.0 - DAMPING + DAMPING * stranded };
        *vertex.value = DAMPING * received + teleporting / vertex.facts().vertices as f64;

        if vertex.superstep() == self.iterations {
            vertex.vote_to_halt();
        } else if vertex.out_degree() == 0 {
            vertex.aggregate(Mass::new(*vertex.value));
        } else {
            let share = Mass::new(*vertex.value / vertex.out_degree() as f64);
            for edge in vertex.edges() {
                vertex.send_along(edge, share);
            }
        }
    }
}

#[derive(clap::Args)]
struct Settings {
    /// How many rounds to run
    #[arg(long, default_value_t = 10)]
    iterations: u64,
    /// Deliver every message, instead of their sum
    #[arg(long)]
    no_combiner: bool,
}

fn main() -> std::process::ExitCode {
    let command = Command::<PageRank<true>, Settings>::parse();
    let Settings { iterations, no_combiner } = command.settings;
    if no_combiner {
        return Command::<_, Settings>::parse().run_with(&PageRank::<false> { iterations });
    }
    command.run_with(&PageRank { iterations })
}
