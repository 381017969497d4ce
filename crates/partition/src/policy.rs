//! A pair of rules, and the names by which users ask for one.

use std::path::PathBuf;
use std::sync::Arc;

use crate::masters::{Assigned, Contiguous, ContiguousByEdges, Fennel, FennelByEdges, Hash, Restream};
use crate::owners::{Cartesian, Hybrid, LowDegree, Source, Target};
use crate::{EdgeRule, Error, MasterRule};

/// The names of the master rules that need no file.
pub const MASTER_RULES: [&str; 6] = ["hash", "contiguous", "contiguous-eb", "fennel", "fennel-eb", "restream"];

/// The names of the edge rules.
pub const EDGE_RULES: [&str; 5] = ["source", "target", "hybrid", "cartesian", "low-degree"];

const SHORT_NAMES: [(&str, &str); 7] = [
    ("oec", "contiguous-eb+source"),
    ("iec", "contiguous-eb+target"),
    ("hvc", "contiguous-eb+hybrid"),
    ("cvc", "contiguous-eb+cartesian"),
    ("fec", "fennel-eb+source"),
    ("gvc", "fennel-eb+hybrid"),
    ("svc", "fennel-eb+cartesian"),
];

/// A master rule and an edge rule. Every policy gives the same results; it decides only who does the work.
#[derive(Clone)]
pub struct Policy {
    /// What statistics call it.
    pub name: String,
    /// Places the masters.
    pub master: Arc<dyn MasterRule>,
    /// Places the edges.
    pub edge: Arc<dyn EdgeRule>,
}

impl Policy {
    /// A policy of any two rules.
    pub fn new(name: impl Into<String>, master: impl MasterRule + 'static, edge: impl EdgeRule + 'static) -> Self {
        Self { name: name.into(), master: Arc::new(master), edge: Arc::new(edge) }
    }
}

/// Equal ranges of ids, with each edge at its source. It costs the least to apply.
impl Default for Policy {
    fn default() -> Self {
        Self::new("contiguous+source", Contiguous, Source)
    }
}

impl std::fmt::Debug for Policy {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

/// How to cut a graph.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Partitioning")]
pub struct CutOptions {
    /// Cut the graph into this many partitions. Results are the same; on one machine, 1 is the fastest [default: 1, or 2 for each worker]
    #[arg(long, value_name = "K")]
    pub partitions: Option<usize>,
    /// auto, or a master rule (hash, contiguous, contiguous-eb, fennel, fennel-eb, restream, file) and perhaps an edge
    /// rule (source, target, hybrid, cartesian, low-degree), or a short name (oec, iec, hvc, cvc, fec, gvc, svc) [default: auto]
    #[arg(long, value_name = "MASTER[+EDGE]")]
    pub policy: Option<String>,
    /// For the master rule `file`: one partition number on each line, for the vertices in id order
    #[arg(long, value_name = "FILE")]
    pub assignment: Option<PathBuf>,
    /// A scoring rule fills no partition past 1 + X times the mean load
    #[arg(long, value_name = "X", default_value_t = Self::default().imbalance, allow_negative_numbers = true)]
    pub imbalance: f64,
    /// The degree above which `hybrid` and `fennel-eb` treat a vertex as a hub
    #[arg(long, value_name = "DEGREE", default_value_t = Self::default().hub_degree)]
    pub hub_degree: u64,
    /// Rules of your own, which take the place of `policy`.
    #[arg(skip)]
    pub rules: Option<Policy>,
}

impl Default for CutOptions {
    fn default() -> Self {
        Self { partitions: None, policy: None, assignment: None, imbalance: 0.03, hub_degree: 1000, rules: None }
    }
}

impl CutOptions {
    /// The most partitions that a graph is cut into.
    pub const MAX_PARTITIONS: usize = 1024;

    /// This many partitions, by the policy `auto`.
    pub fn into_parts(partitions: usize) -> Self {
        Self { partitions: Some(partitions), ..Self::default() }
    }

    /// How many partitions there are to be.
    pub fn count(&self) -> usize {
        self.partitions.unwrap_or(1)
    }

    /// The same options with their policy made, so that an assignment is read only once.
    pub fn resolved(&self) -> Result<Self, Error> {
        Ok(Self { rules: self.chosen()?, ..self.clone() })
    }

    /// Refuses settings that are out of range or do not go together.
    pub fn check(&self) -> Result<(), Error> {
        let refuse = |problem: String| Err(Error::Setting(problem));
        if !(1..=Self::MAX_PARTITIONS).contains(&self.count()) {
            return refuse(format!("--partitions must be from 1 to {}, not {}", Self::MAX_PARTITIONS, self.count()));
        }
        if !(0.0..=f64::MAX).contains(&self.imbalance) {
            return refuse(format!("--imbalance must be 0 or more, not {}", self.imbalance));
        }
        let name = self.policy_name();
        if self.assignment.is_some() != name.starts_with("file") {
            return refuse("the master rule `file` and --assignment go together".into());
        }
        if name == "auto" || self.assignment.is_some() { Ok(()) } else { self.named(&name).map(drop) }
    }

    fn policy_name(&self) -> String {
        self.policy.as_deref().unwrap_or(if self.assignment.is_some() { "file" } else { "auto" }).to_lowercase()
    }

    /// The policy that was asked for, unless that is `auto`.
    pub fn chosen(&self) -> Result<Option<Policy>, Error> {
        self.check()?;
        let name = self.policy_name();
        if self.rules.is_some() || name == "auto" { Ok(self.rules.clone()) } else { self.named(&name).map(Some) }
    }

    /// The built-in policy of this name.
    pub fn named(&self, name: &str) -> Result<Policy, Error> {
        let name = SHORT_NAMES.iter().find(|(short, _)| *short == name).map_or(name, |(_, full)| full);
        let (master_name, edge_name) = name.split_once('+').unwrap_or((name, "source"));
        let unknown = |kind, name, known: &[&str]| {
            Error::Setting(format!(
                "--policy: {name:?} is not one of the {kind} rules, which are {}; see --help for `auto`, `file` and the short names",
                known.join(", ")
            ))
        };
        let master: Arc<dyn MasterRule> = match (master_name, &self.assignment) {
            ("hash", _) => Arc::new(Hash),
            ("contiguous", _) => Arc::new(Contiguous),
            ("contiguous-eb", _) => Arc::new(ContiguousByEdges),
            ("fennel", _) => Arc::new(Fennel),
            ("fennel-eb", _) => Arc::new(FennelByEdges),
            ("restream", _) => Arc::new(Restream),
            ("file", Some(path)) => Arc::new(Assigned::read(path)?),
            _ => return Err(unknown("master", master_name, &MASTER_RULES)),
        };
        let edge: Arc<dyn EdgeRule> = match edge_name {
            "source" => Arc::new(Source),
            "target" => Arc::new(Target),
            "hybrid" => Arc::new(Hybrid),
            "cartesian" => Arc::new(Cartesian::new(self.count())),
            "low-degree" => Arc::new(LowDegree),
            _ => return Err(unknown("edge", edge_name, &EDGE_RULES)),
        };
        Ok(Policy { name: format!("{master_name}+{edge_name}"), master, edge })
    }
}
