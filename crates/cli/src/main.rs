//! The `pregolya` command.

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use pregolya::algorithms::{Bfs, Components, PageRank, Sssp};
use pregolya::command::{Command, PartitionCommand, PrepareCommand, WorkerCommand, parse_with};

/// Rank, search and cluster graphs, from an edge file to a result file
#[derive(Parser)]
#[command(name = "pregolya", version)]
enum Pregolya {
    /// Rank vertices by how often a random walk visits them
    Pagerank(Command<PageRank>),
    /// Count the fewest edges from the sources to each vertex
    Bfs(Command<Bfs>),
    /// Find the least total weight from the sources to each vertex
    Sssp(Command<Sssp>),
    /// Group vertices that are connected, ignoring direction
    Components(Command<Components>),
    /// Cut a graph into partitions, and measure the cut
    Partition(PartitionCommand),
    /// Number and cut a graph once, into a file that every command maps instead of reading
    Prepare(PrepareCommand),
    /// Serve as a worker of a run that was started with --listen
    Worker(WorkerCommand),
}

fn main() -> ExitCode {
    match parse_with(Pregolya::command()) {
        Pregolya::Pagerank(command) => command.run(),
        Pregolya::Bfs(command) => command.run(),
        Pregolya::Sssp(command) => command.run(),
        Pregolya::Components(command) => command.run(),
        Pregolya::Partition(command) => command.run(),
        Pregolya::Prepare(command) => command.run(),
        // A worker has taken the arguments of its run by now.
        Pregolya::Worker(_) => ExitCode::FAILURE,
    }
}
