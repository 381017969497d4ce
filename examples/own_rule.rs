//! A master rule of one's own: ids that are the same up to their first slash, such as the pages of a site, stay together.
//!
//!     cargo run --release --example own_rule -- links.csv --partitions 8

use pregolya::IdRef;
use pregolya::command::PartitionCommand;
use pregolya::partition::{Arrival, MasterRule, Policy, Totals, owners};

pub struct ByPrefix;

impl MasterRule for ByPrefix {
    fn master(&self, vertex: &Arrival<'_>, totals: &Totals) -> usize {
        let prefix = match vertex.id {
            IdRef::Text(id) => IdRef::Text(id.split_once('/').map_or(id, |(prefix, _)| prefix)),
            integer => integer,
        };
        (prefix.stable_hash() % totals.partitions as u64) as usize
    }
}

fn main() -> std::process::ExitCode {
    PartitionCommand::parse().with_policy(Policy::new("prefix+hybrid", ByPrefix, owners::Hybrid)).run()
}
