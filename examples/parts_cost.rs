//! Rolls costs up a hierarchy of parts: an assembly costs its own work plus so many of each part that it uses.
//!
//!     cargo run --release --example parts_cost -- samples/bicycle-uses.csv --vertices samples/bicycle-parts.csv
//!
//! An edge leads from a part to an assembly that uses it, with a column `quantity`. The vertex table has `cost`.

use pregolya::{Combiner, EdgeValue, Master, Row, Sticky, Sum, Vertex, VertexProgram};
use serde::{Deserialize, Serialize};

pub struct PartsCost;

#[derive(Default, Serialize, Deserialize)]
pub struct Part {
    own: f64,
    pub total: f64,
    /// How many of its parts have not told their cost yet.
    waiting_for: usize,
}

#[derive(Clone, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Use {
    quantity: f64,
}

impl EdgeValue for Use {
    const COLUMNS: &[&str] = &["quantity"];

    fn from_row(row: Row<'_>) -> Result<Self, String> {
        Ok(Self { quantity: row.get("quantity")? })
    }
}

impl VertexProgram for PartsCost {
    type Value = Part;
    type Edge = Use;
    /// How many parts speak, and what they cost.
    type Message = (usize, f64);
    /// How many costs were told in this superstep, and how many vertices still lack their total.
    type Aggregate = (Sum<u64>, Sticky<Sum<i64>>);
    type Shared = ();

    // A sum of floats depends on its order, so it must not be made early.
    const COMBINER: Combiner<(usize, f64)> = Combiner::in_order(|sum, more| *sum = (sum.0 + more.0, sum.1 + more.1));
    const VERTEX_COLUMNS: &[&str] = &["cost"];

    fn init(&self, row: Row<'_>) -> Result<Part, String> {
        let own = row.optional("cost")?.unwrap_or(0.0);
        Ok(Part { own, total: own, waiting_for: 0 })
    }

    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[(usize, f64)]) {
        let (parts, cost) = messages.first().copied().unwrap_or_default();
        match vertex.superstep() {
            0 => {
                vertex.aggregate((Sum(0), Sticky(Sum(1))));
                return vertex.send_to_neighbours((1, 0.0));
            }
            1 => vertex.value.waiting_for = parts,
            _ => vertex.value.waiting_for -= parts,
        }
        vertex.value.total += cost;
        if vertex.value.waiting_for == 0 {
            vertex.aggregate((Sum(vertex.out_degree() as u64), Sticky(Sum(-1))));
            for edge in vertex.edges() {
                vertex.send_along(edge, (1, vertex[edge].quantity * vertex.value.total));
            }
        }
        vertex.vote_to_halt();
    }

    fn master(&self, master: &mut Master<'_, Self::Aggregate, ()>) {
        let &(Sum(sent), Sticky(Sum(unfinished))) = master.aggregated();
        if sent == 0 && unfinished > 0 && master.superstep() > 0 {
            master
                .fail(format!("{unfinished} parts have no cost, since they are part of themselves or use one that is"));
        }
    }

    fn show(part: &Part) -> impl Serialize {
        #[derive(Serialize)]
        struct Columns {
            own: f64,
            total: f64,
        }
        Columns { own: part.own, total: part.total }
    }
}

fn main() -> std::process::ExitCode {
    pregolya::main(PartsCost)
}
