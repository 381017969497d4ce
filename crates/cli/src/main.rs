//! The `pregolya` command.

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use pregolya::algorithms::{Betweenness, Bfs, Cdlp, Components, KCore, Lcc, Leiden, PageRank, Scc, Sssp, Triangles};
use pregolya::command::{Command, InfoCommand, PartitionCommand, PrepareCommand, WorkerCommand, parse_with};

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
    /// Group vertices that can all reach each other
    Scc(Command<Scc>),
    /// Count the triangles that each vertex is in
    Triangles(Command<Triangles>),
    /// Find the share of each vertex's pairs of neighbours that have an edge
    Lcc(Command<Lcc>),
    /// Find the core number of each vertex
    Kcore(Command<KCore>),
    /// Find communities by passing on the most common label
    Cdlp(Command<Cdlp>),
    /// Find connected communities of high modularity
    Leiden(Command<Leiden>),
    /// Find how many shortest paths pass through each vertex
    Betweenness(Command<Betweenness>),
    /// Say how a file is read, what its graph is like, and how much memory a run will need
    Info(InfoCommand),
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
        Pregolya::Scc(command) => command.run(),
        Pregolya::Triangles(command) => command.run(),
        Pregolya::Lcc(command) => command.run(),
        Pregolya::Kcore(command) => command.run(),
        Pregolya::Cdlp(command) => command.run(),
        Pregolya::Leiden(command) => command.run(),
        Pregolya::Betweenness(command) => command.run(),
        Pregolya::Info(command) => command.run(),
        Pregolya::Partition(command) => command.run(),
        Pregolya::Prepare(command) => command.run(),
        // A worker has taken the arguments of its run by now.
        Pregolya::Worker(_) => ExitCode::FAILURE,
    }
}
