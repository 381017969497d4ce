//! Shortest paths that carry the path. Of equally short ones, the first to arrive is kept: the one with fewest edges.
//!
//!     cargo run --release --example routes -- roads.csv --source mill

use pregolya::command::Command;
use pregolya::{Combiner, Id, Vertex, VertexProgram};
use serde::{Deserialize, Serialize};

#[derive(clap::Args)]
pub struct Routes {
    /// The vertex to start from
    #[arg(long)]
    pub source: Id,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Route {
    pub distance: Option<f64>,
    pub path: Vec<Id>,
}

impl VertexProgram for Routes {
    type Value = Route;
    type Edge = f64;
    type Message = Route;
    type Aggregate = ();
    type Shared = ();

    const COMBINER: Combiner<Route> = Combiner::in_order(|best, route| {
        if route.distance < best.distance {
            *best = route;
        }
    });

    fn starters(&self) -> Option<Vec<Id>> {
        Some(vec![self.source.clone()])
    }

    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[Route]) {
        let mut route = messages.first().cloned().unwrap_or(Route { distance: Some(0.0), path: Vec::new() });
        if vertex.value.distance.is_none() || route.distance < vertex.value.distance {
            route.path.push(vertex.id());
            for edge in vertex.edges() {
                let distance = route.distance.map(|distance| distance + vertex[edge]);
                vertex.send_along(edge, Route { distance, path: route.path.clone() });
            }
            *vertex.value = route;
        }
        vertex.vote_to_halt();
    }
}

fn main() -> std::process::ExitCode {
    Command::<Routes>::parse().run()
}
