//! Workers on a Ray cluster. A Python process, `ray_driver.py`, talks to Ray, and to us in lines of JSON.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{IpAddr, SocketAddr};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::executable::{AS_MODULE, IN_PYTHON, SAME_HASHES, code};
use super::{Launcher, SECRET_VARIABLE, arguments};
use crate::{Error, Invitation};

/// The variable that names the Python that has Ray.
const PYTHON_VARIABLE: &str = "PREGOLYA_PYTHON";

/// One actor for each worker, which gets a copy of this executable and runs it.
pub struct Ray {
    driver: Child,
    orders: Option<ChildStdin>,
    news: mpsc::Receiver<News>,
    cpus: (usize, f64),
    /// The address by which the cluster reaches this machine.
    pub own_address: IpAddr,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum News {
    Ready { address: IpAddr, cpus_each: usize, cpus_free: f64 },
    Failed(String),
    Ended(u64, String),
}

impl Ray {
    /// Connects to a cluster. Unless `threads` is given, the workers share out its processors.
    pub fn connect(address: &str, workers: usize, threads: Option<usize>, patience: Duration) -> Result<Self, Error> {
        let own = IN_PYTHON.get().map(|inside| inside.python.display().to_string());
        let python = std::env::var(PYTHON_VARIABLE).ok().or(own.clone()).unwrap_or_else(|| "python3".into());
        let failed = || Error::trying(format!("run {python} to reach Ray (set {PYTHON_VARIABLE} to choose another)"));
        // The Python package is not shipped: each node runs its own.
        let executable = own.is_none().then(code).transpose().map_err(failed())?;
        let settings = json!({"address": address, "workers": workers, "threads": threads, "executable": executable});
        let mut command = Command::new(&python);
        command.args(["-c", include_str!("ray_driver.py"), &settings.to_string()]).process_group(0);
        let mut driver = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(failed())?;
        let (lines, (tell, news)) = (driver.stdout.take().map(BufReader::new), mpsc::channel());
        std::thread::spawn(move || {
            let lines = lines.into_iter().flat_map(BufRead::lines).map_while(Result::ok);
            lines.filter_map(|line| serde_json::from_str(&line).ok()).try_for_each(|news| tell.send(news))
        });
        let cause = match news.recv_timeout(patience) {
            Ok(News::Ready { address, cpus_each, cpus_free }) => {
                return Ok(Self {
                    orders: driver.stdin.take(),
                    driver,
                    news,
                    cpus: (cpus_each, cpus_free),
                    own_address: address,
                });
            }
            Ok(News::Failed(cause)) => cause,
            Err(mpsc::RecvTimeoutError::Timeout) => format!("it did not answer within {} s", patience.as_secs()),
            _ => format!("{python} ended early"),
        };
        let _ = driver.kill().and_then(|()| driver.wait());
        Err(Error::Workers(format!("cannot use Ray at {address}: {cause}")))
    }

    fn order(&mut self, order: &serde_json::Value) -> io::Result<()> {
        self.orders.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(format!("{order}\n").as_bytes())
    }
}

impl Launcher for Ray {
    fn start(&mut self, invitation: &Invitation) -> io::Result<()> {
        let mut invitation = invitation.clone();
        if let Some(any) = invitation.address.parse::<SocketAddr>().ok().filter(|address| address.ip().is_unspecified())
        {
            invitation.address = SocketAddr::new(self.own_address, any.port()).to_string();
        }
        let environment = json!({SECRET_VARIABLE: invitation.secret.expose(), "RAYON_NUM_THREADS": self.cpus.0.to_string(), SAME_HASHES.0: SAME_HASHES.1});
        let first = IN_PYTHON.get().into_iter().flat_map(|_| AS_MODULE.map(String::from));
        let arguments: Vec<String> = first.chain(arguments(&invitation)).collect();
        self.order(&json!({"ticket": invitation.ticket, "arguments": arguments, "environment": environment}))
    }

    fn ended(&mut self) -> Vec<(u64, String)> {
        self.news
            .try_iter()
            .filter_map(|news| if let News::Ended(ticket, cause) = news { Some((ticket, cause)) } else { None })
            .collect()
    }

    fn stop(&mut self, ticket: u64) -> Option<String> {
        // If the driver is gone, so are its actors.
        let _ = self.order(&json!({"ticket": ticket}));
        None
    }

    fn stop_all(&mut self) {
        self.orders = None;
        let _ = self.driver.wait();
    }

    fn advice(&self) -> String {
        let (each, free) = self.cpus;
        format!(
            "each needs {each} of Ray's CPUs on one node, and {free} were free; lower --workers or --threads, or add nodes"
        )
    }
}
