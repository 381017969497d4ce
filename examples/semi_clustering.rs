//! Semi-clustering, from Malewicz and others, "Pregel" (2010): small, tightly knit groups, which may overlap.
//!
//! A group's score is (weight inside − `boundary` × weight leaving) / pairs of members. Each vertex joins the groups
//! that it hears of, passes on the best, and keeps the best that it belongs to.
//!
//!     cargo run --release --example semi_clustering -- friends.csv --undirected

use pregolya::command::Command;
use pregolya::{Id, Vertex, VertexProgram};
use serde::{Deserialize, Serialize};

#[derive(clap::Args)]
pub struct SemiClustering {
    /// The most members of a group
    #[arg(long, default_value_t = 4)]
    pub members: usize,
    /// How many groups a vertex keeps and passes on
    #[arg(long, default_value_t = 3)]
    pub groups: usize,
    /// How much the edges that leave a group count against it
    #[arg(long, default_value_t = 0.25)]
    pub boundary: f64,
    /// How many supersteps groups grow for
    #[arg(long, default_value_t = 8)]
    pub rounds: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Group {
    pub members: Vec<Id>,
    pub inside: f64,
    pub leaving: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Membership {
    pub groups: Vec<Group>,
}

impl SemiClustering {
    fn joined(&self, group: &Group, vertex: &Vertex<'_, Self>) -> Option<Group> {
        let place = group.members.binary_search(&vertex.id()).err().filter(|_| group.members.len() < self.members)?;
        let mut joined = group.clone();
        for edge in vertex.edges().filter(|&edge| vertex.target(edge) != vertex.id()) {
            let is_inside = group.members.contains(&vertex.target(edge));
            joined.inside += if is_inside { vertex[edge] } else { 0.0 };
            joined.leaving += if is_inside { -vertex[edge] } else { vertex[edge] };
        }
        joined.members.insert(place, vertex.id());
        Some(joined)
    }

    fn best(&self, mut groups: Vec<Group>) -> Vec<Group> {
        let score = |group: &Group| {
            let pairs = group.members.len() * (group.members.len() - 1) / 2;
            if pairs == 0 { f64::MIN } else { (group.inside - self.boundary * group.leaving) / pairs as f64 }
        };
        groups.sort_by(|a, b| a.members.cmp(&b.members));
        groups.dedup_by(|a, b| a.members == b.members);
        groups.sort_by(|a, b| score(b).total_cmp(&score(a)));
        groups.truncate(self.groups);
        groups
    }
}

impl VertexProgram for SemiClustering {
    type Value = Membership;
    type Edge = f64;
    type Message = Vec<Group>;
    type Aggregate = ();
    type Shared = ();

    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[Vec<Group>]) {
        let mut groups = messages.concat();
        let to_join = if vertex.superstep() == 0 { &[Group::default()] } else { &groups[..] };
        groups.extend(to_join.iter().filter_map(|group| self.joined(group, vertex)).collect::<Vec<_>>());

        let id = vertex.id();
        let own = groups.iter().chain(&vertex.value.groups).filter(|group| group.members.contains(&id));
        vertex.value.groups = self.best(own.cloned().collect());
        if vertex.superstep() < self.rounds {
            vertex.send_to_neighbours(self.best(groups));
        }
        vertex.vote_to_halt();
    }
}

fn main() -> std::process::ExitCode {
    Command::<SemiClustering>::parse().run()
}
