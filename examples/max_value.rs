//! The largest value that can reach each vertex: the first example of Malewicz and others, "Pregel" (2010).
//!
//!     cargo run --release --example max_value -- edges.csv --vertices values.csv
//!
//! The vertex table needs a column `value` of integers.

use pregolya::{Combiner, Max, Row, Vertex, VertexProgram};

pub struct MaxValue;

impl VertexProgram for MaxValue {
    type Value = i64;
    type Edge = ();
    type Message = Max<i64>;
    type Aggregate = ();
    type Shared = ();

    const COMBINER: Combiner<Max<i64>> = Combiner::EARLY;
    const VERTEX_COLUMNS: &[&str] = &["value"];

    fn init(&self, row: Row<'_>) -> Result<i64, String> {
        row.get("value")
    }

    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[Max<i64>]) {
        let best = messages.iter().fold(*vertex.value, |best, message| best.max(message.0));
        if vertex.superstep() == 0 || best > *vertex.value {
            *vertex.value = best;
            vertex.send_to_neighbours(Max(best));
        }
        vertex.vote_to_halt();
    }
}

fn main() -> std::process::ExitCode {
    pregolya::main(MaxValue)
}
