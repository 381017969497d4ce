//! Workers as children of this process.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ExitStatus, Stdio};

use super::{KILLED, Launcher, OUT_OF_MEMORY, SECRET_VARIABLE, arguments, executable};
use crate::Invitation;

/// Workers on this machine. Each ends by itself when its coordinator is gone.
pub struct Children {
    threads: usize,
    running: BTreeMap<u64, Child>,
    /// Those that have ended, until they are asked about.
    ends: BTreeMap<u64, String>,
}

impl Children {
    /// Workers that use this many threads unless the job says otherwise.
    pub fn new(threads: usize) -> Self {
        Self { threads, running: BTreeMap::new(), ends: BTreeMap::new() }
    }
}

fn describe(status: ExitStatus) -> String {
    if status.signal() == Some(9) {
        KILLED.into()
    } else if status.code() == Some(OUT_OF_MEMORY) {
        "it ran out of memory".into()
    } else {
        format!("it ended with {status}")
    }
}

impl Launcher for Children {
    fn start(&mut self, invitation: &Invitation) -> io::Result<()> {
        let mut command = executable::again()?;
        command.args(arguments(invitation));
        command.env(SECRET_VARIABLE, invitation.secret.expose()).env("RAYON_NUM_THREADS", self.threads.to_string());
        // In a group of its own, it does not take Ctrl-C for a loss before the coordinator has ended.
        command.stdin(Stdio::null()).stdout(io::stderr()).process_group(0);
        self.running.insert(invitation.ticket.unwrap_or(0), command.spawn()?);
        Ok(())
    }

    fn ended(&mut self) -> Vec<(u64, String)> {
        let ended =
            self.running.iter_mut().filter_map(|(&ticket, child)| Some((ticket, describe(child.try_wait().ok()??))));
        let ended: Vec<_> = ended.collect();
        self.ends.extend(ended.iter().cloned());
        self.running.retain(|ticket, _| !self.ends.contains_key(ticket));
        ended
    }

    fn stop(&mut self, ticket: u64) -> Option<String> {
        let Some(mut child) = self.running.remove(&ticket) else { return self.ends.remove(&ticket) };
        child.kill().and_then(|()| child.wait()).ok().map(describe)
    }

    fn stop_all(&mut self) {
        self.running.values_mut().for_each(|child| drop(child.kill()));
        std::mem::take(&mut self.running).values_mut().for_each(|child| drop(child.wait()));
    }

    fn advice(&self) -> String {
        "the machine may be overloaded; raise --join-timeout".into()
    }
}
