//! The ways to get workers.

mod children;
mod executable;
mod ray;

use std::io;

pub use self::children::Children;
pub use self::executable::InPython;
pub(crate) use self::executable::code;
pub use self::ray::Ray;
use crate::Invitation;

/// The variable that gives a worker the job's secret.
pub const SECRET_VARIABLE: &str = "PREGOLYA_SECRET";

/// The exit status of a worker that has said that it needs more memory.
pub const OUT_OF_MEMORY: i32 = 3;

/// Starts and ends workers. Each runs this executable with `worker --join ADDRESS --ticket N`.
pub trait Launcher: Send {
    /// Whether it starts workers at all.
    fn can_start(&self) -> bool {
        true
    }

    /// Starts a worker, without waiting for it.
    fn start(&mut self, invitation: &Invitation) -> io::Result<()>;

    /// The tickets of the workers that have ended since the last call, each with how.
    fn ended(&mut self) -> Vec<(u64, String)>;

    /// Ends a worker, and tells how it ended if that is known.
    fn stop(&mut self, ticket: u64) -> Option<String>;

    /// Ends all.
    fn stop_all(&mut self);

    /// What to check if workers do not join.
    fn advice(&self) -> String;
}

/// How a worker ends that is stopped, by its launcher or by the system.
pub(crate) const KILLED: &str = "it was killed, perhaps for lack of memory";

/// Workers that something else starts, such as Slurm or Kubernetes. Those beyond the wanted number stand by.
pub struct Joining;

impl Launcher for Joining {
    fn can_start(&self) -> bool {
        false
    }

    fn start(&mut self, _: &Invitation) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn ended(&mut self) -> Vec<(u64, String)> {
        Vec::new()
    }

    fn stop(&mut self, _: u64) -> Option<String> {
        None
    }

    fn stop_all(&mut self) {}

    fn advice(&self) -> String {
        "start each with `worker --join ADDRESS` and the same secret, or raise --join-timeout".into()
    }
}

fn arguments(Invitation { address, ticket, .. }: &Invitation) -> [String; 5] {
    ["worker".into(), "--join".into(), address.clone(), "--ticket".into(), ticket.unwrap_or(0).to_string()]
}
