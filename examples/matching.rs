//! A maximal matching of a bipartite graph whose edges point from left to right, by random handshakes.
//!
//! Free left vertices ask their neighbours; each free right vertex grants one request and denies the rest; each left
//! vertex accepts one grant. One that got only denials tries again, since those who denied it may still be free.
//!
//!     cargo run --release --example matching -- wishes.csv --seed 7

use pregolya::command::Command;
use pregolya::{Id, Vertex, VertexProgram};
use serde::{Deserialize, Serialize};

#[derive(clap::Args)]
pub struct Matching {
    /// Another seed gives another matching
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Match {
    pub partner: Option<Id>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Handshake {
    Request(Id),
    Grant(Id),
    Deny,
    Accept(Id),
}

impl VertexProgram for Matching {
    type Value = Match;
    type Edge = ();
    type Message = Handshake;
    type Aggregate = ();
    type Shared = ();

    fn seed(&self) -> u64 {
        self.seed
    }

    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[Handshake]) {
        let (id, is_free) = (vertex.id(), vertex.value.partner.is_none());
        let named = |message: &Handshake| match message {
            Handshake::Request(id) | Handshake::Grant(id) | Handshake::Accept(id) => Some(id.clone()),
            Handshake::Deny => None,
        };
        let others: Vec<Id> = messages.iter().filter_map(named).collect();
        let chosen = vertex.random().choose(&others).cloned();
        match (vertex.superstep() % 4, chosen) {
            (0, _) => vertex.send_to_neighbours(Handshake::Request(id)),
            (1, _) if vertex.out_degree() > 0 => vertex.fail("it has edges both in and out, so it is on both sides"),
            (1, Some(chosen)) if is_free => {
                for left in &others {
                    vertex.send(left, if *left == chosen { Handshake::Grant(id.clone()) } else { Handshake::Deny });
                }
            }
            (2, Some(right)) => {
                vertex.send(&right, Handshake::Accept(id));
                vertex.value.partner = Some(right);
            }
            (3, Some(left)) => vertex.value.partner = Some(left),
            (2 | 3, None) => return,
            _ => {}
        }
        vertex.vote_to_halt();
    }
}

fn main() -> std::process::ExitCode {
    Command::<Matching>::parse().run()
}
