//! The built-in commands.

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use pregolya::Error;
use pregolya::algorithms::{Betweenness, Bfs, Cdlp, Components, KCore, Lcc, Leiden, PageRank, Scc, Sssp, Triangles};
use pregolya::command::{
    Command, InfoCommand, Job, LoadCommand, PartitionCommand, PrepareCommand, Request, Runner, WorkerCommand,
    parse_with,
};

const EXAMPLES: &str = "Examples:
  pregolya info edges.csv
  pregolya pagerank edges.parquet -o ranks.parquet
  pregolya components 'pairs/*.csv.gz' --weight score --threshold 0.9 -o clusters.csv
  pregolya leiden s3://graphs/follows/ --workers 16 --ray auto --status -o s3://graphs/groups/

`pregolya COMMAND --help` has each command's options.";

/// Each command's name, the type of its arguments, its help, and examples of what follows its name.
macro_rules! commands {
    ($($variant:ident($arguments:ty) $name:literal $about:literal [$($example:literal),*])*) => {
        /// Rank, search and cluster graphs, from an edge file to a result file
        #[derive(Parser)]
        #[command(name = "pregolya", version, after_help = EXAMPLES)]
        enum Pregolya {
            $(
                #[command(name = $name, about = $about, long_about = None)]
                #[command(after_help = concat!("Examples:", $("\n  pregolya ", $name, " ", $example),*))]
                $variant($arguments),
            )*
            /// Serve as a worker of a run that was started with --listen
            #[command(after_help = "Example:\n  pregolya worker --join head:7077 --secret-file secret")]
            Worker(WorkerCommand),
            /// Print the script that completes commands and options in a shell
            #[command(after_help = "Example:\n  source <(pregolya completions bash)")]
            Completions {
                /// The shell
                shell: clap_complete::Shell,
            },
        }

        impl Pregolya {
            fn job(&self) -> Option<Job<'_>> {
                match self {
                    $(Self::$variant(command) => Some(command.job()),)*
                    Self::Worker(_) | Self::Completions { .. } => None,
                }
            }
        }

        /// The [`Menu`](pregolya::command::Menu) of the built-in commands, and of `load`.
        pub fn menu(request: &Request, run: Runner<'_>) -> Result<(), Error> {
            // Describing only the one command keeps a call on a small graph quick.
            let bare = clap::Command::new("pregolya");
            match request.arguments.first().and_then(|name| name.to_str()) {
                $(Some($name) => request.parse(<$arguments as clap::Args>::augment_args(bare), |command: &$arguments, parameters| run(command.job(), parameters)),)*
                Some("load") => request.parse(<LoadCommand as clap::Args>::augment_args(bare), |command: &LoadCommand, parameters| run(command.job(), parameters)),
                _ => Ok(()),
            }
        }
    };
}

commands! {
    Pagerank(Command<PageRank>) "pagerank" "Rank vertices by how often a random walk visits them"
        ["links.csv --top 20", "links.csv --source alice --weight clicks -o ranks.parquet"]
    Bfs(Command<Bfs>) "bfs" "Count the fewest edges from the sources to each vertex"
        ["friends.csv --undirected --source alice -o hops.csv", "calls.csv --source main --target exit"]
    Sssp(Command<Sssp>) "sssp" "Find the least total weight from the sources to each vertex"
        ["roads.csv --source 1 --weight minutes -o times.csv", "roads.gr --source 1 --source 9 --nearest-source"]
    Components(Command<Components>) "components" "Group vertices that are connected, ignoring direction"
        ["edges.csv -o groups.csv", "pairs.parquet --weight score --threshold 0.9 --max-degree 50 --sizes"]
    Scc(Command<Scc>) "scc" "Group vertices that can all reach each other"
        ["imports.csv --top 10"]
    Triangles(Command<Triangles>) "triangles" "Count the triangles that each vertex is in"
        ["friends.txt.gz -o triangles.csv"]
    Lcc(Command<Lcc>) "lcc" "Find the share of each vertex's pairs of neighbours that have an edge"
        ["friends.csv --undirected -o clustering.csv"]
    Kcore(Command<KCore>) "kcore" "Find the core number of each vertex"
        ["friends.csv -o cores.csv"]
    Cdlp(Command<Cdlp>) "cdlp" "Find communities by passing on the most common label"
        ["friends.csv --iterations 10 -o communities.csv"]
    Leiden(Command<Leiden>) "leiden" "Find connected communities of high modularity"
        ["friends.csv -o communities.csv --report communities.html", "orders.csv --bipartite --resolution 2"]
    Betweenness(Command<Betweenness>) "betweenness" "Find how many shortest paths pass through each vertex"
        ["roads.csv --undirected --samples 256 --top 20"]
    Info(InfoCommand) "info" "Say how a file is read, what its graph is like, and how much memory a run will need"
        ["edges.parquet", "pairs.csv --src left --dst right --undirected"]
    Partition(PartitionCommand) "partition" "Cut a graph into partitions, and measure the cut"
        ["mesh.graph --partitions 16 --policy restream -o parts.csv", "edges.csv --partitions 16 --compare"]
    Prepare(PrepareCommand) "prepare" "Number and cut a graph once, into a file that every command maps instead of reading"
        ["edges.csv -o graph.pgl", "huge.txt.zst --undirected --memory 8GB -o huge.pgl"]
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match parse_with(Pregolya::command()) {
        Pregolya::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Pregolya::command(), "pregolya", &mut script);
            ExitCode::from(u8::from(std::io::Write::write_all(&mut std::io::stdout(), &script).is_err()))
        }
        // A worker has taken the arguments of its run by now.
        command => command.job().map_or(ExitCode::FAILURE, |job| job.run()),
    }
}
