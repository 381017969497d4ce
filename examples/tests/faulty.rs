//! A program that misbehaves on request, for the tests of real processes.

use pregolya::command::Command;
use pregolya::{Id, Vertex, VertexProgram};

/// Misbehave at the vertex 1, in the second superstep
#[derive(clap::Args)]
struct Faulty {
    /// panic, abort, sleep for so many seconds, or shout: send so many bytes in one message
    #[arg(long)]
    fault: String,
    #[arg(long)]
    amount: Option<usize>,
}

impl VertexProgram for Faulty {
    type Value = usize;
    type Edge = ();
    type Message = String;
    type Aggregate = ();
    type Shared = ();

    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[String]) {
        *vertex.value += messages.iter().map(String::len).sum::<usize>();
        if vertex.superstep() == 0 {
            return;
        }
        match (self.fault.as_str(), self.amount.unwrap_or(0)) {
            _ if vertex.superstep() > 1 || vertex.id() != Id::from(1) => {}
            ("panic", _) => panic!("this vertex has had enough"),
            ("abort", _) => std::process::abort(),
            ("sleep", seconds) => std::thread::sleep(std::time::Duration::from_secs(seconds as u64)),
            (_, bytes) => vertex.send_to_neighbours("!".repeat(bytes)),
        }
        vertex.vote_to_halt();
    }
}

fn main() -> std::process::ExitCode {
    Command::<Faulty>::parse().run()
}
