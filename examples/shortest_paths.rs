//! Shortest paths in Pregel's classic form: a vertex that hears of a shorter way tells its neighbours.
//!
//!     cargo run --release --example shortest_paths -- roads.csv --source mill

use pregolya::command::Command;
use pregolya::{Combiner, Id, Min, Vertex, VertexProgram};

#[derive(clap::Args)]
pub struct ShortestPaths {
    /// The vertex to start from
    #[arg(long)]
    pub source: Id,
}

impl VertexProgram for ShortestPaths {
    type Value = Option<f64>;
    type Edge = f64;
    type Message = Min<f64>;
    type Aggregate = ();
    type Shared = ();

    const COMBINER: Combiner<Min<f64>> = Combiner::EARLY;

    fn starters(&self) -> Option<Vec<Id>> {
        Some(vec![self.source.clone()])
    }

    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[Min<f64>]) {
        let distance = messages.first().map_or(0.0, |nearest| nearest.0);
        if vertex.value.is_none_or(|known| distance < known) {
            *vertex.value = Some(distance);
            for edge in vertex.edges() {
                vertex.send_along(edge, Min(distance + vertex[edge]));
            }
        }
        vertex.vote_to_halt();
    }
}

fn main() -> std::process::ExitCode {
    Command::<ShortestPaths>::parse().run()
}
