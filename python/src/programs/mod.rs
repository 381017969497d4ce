//! Users' programs. Each is run by an object of `pregolya._runners`, which has the user's code and its arrays.

mod batch;
mod messages;
mod plain;
mod totals;

use std::sync::Mutex;

use clap::CommandFactory;
use pregolya::command::{Command, NoSettings, Request, Runner};
use pregolya::{
    Algorithm, Engine, Error, Extras, Graph, Hint, Master, Needs, Outcome, ProgramError, Values, WeightUse,
};
use pregolya_exchange::lock;
use pyo3::prelude::*;
use serde::Serialize;

use self::totals::Totals;
use crate::errors::users;

/// What the master step tells every vertex, pickled.
type Shared = Vec<u8>;

/// What the engine must know of a program before it runs.
#[derive(FromPyObject)]
struct Traits {
    /// The kind of a batch program's messages. A plain program has none.
    messages: Option<String>,
    /// What an edge does with its weight.
    along: String,
    most_send: bool,
    needs_weights: bool,
}

struct Program {
    runner: Py<PyAny>,
    traits: Traits,
    /// The result, from when it is made until it is asked for. Its columns are known only now, so all are extras.
    result: Mutex<Extras>,
}

pub fn run(request: &Request, run: Runner<'_>) -> Result<(), Error> {
    let program = users(|py| {
        let runner = py.import("pregolya._runners")?.call_method1("load", (&request.payload[..],))?;
        Ok(Program { traits: runner.extract()?, runner: runner.unbind(), result: Mutex::default() })
    })?;
    type Arguments = Command<Program, NoSettings>;
    request.parse(Arguments::command(), |command: &Arguments, parameters| run(command.job_with(&program), parameters))
}

impl Program {
    fn master(&self, master: &mut Master<'_, Totals, Shared>) {
        let (superstep, vertices, shared) = (master.superstep(), master.facts().vertices, master.shared().clone());
        let stepped = users(|py| {
            let arguments = (superstep, vertices, master.aggregated().to_python(py)?, &shared[..]);
            self.runner.bind(py).call_method1("master", arguments)?.extract::<(Shared, bool)>()
        });
        match stepped {
            Ok((shared, stops)) => {
                *master.shared() = shared;
                stops.then(|| master.stop());
            }
            Err(error) => master.fail(error),
        }
    }
}

#[derive(Serialize)]
struct NoColumns {}

impl Algorithm for Program {
    type Value = ();
    type Edge = ();

    /// The program itself is among the parameters.
    const REVISION: Option<(&str, u32)> = Some(("python", 1));

    fn needs(&self) -> Needs {
        let weights = if self.traits.needs_weights { WeightUse::Required } else { WeightUse::IfPresent };
        match self.traits.messages {
            Some(_) => if self.traits.most_send { Hint::MostSend } else { Hint::None }.needs(Needs {
                weights,
                degrees: true,
                ..Needs::NONE
            }),
            None => Needs { weights, ordered_edges: true, ..Needs::NONE },
        }
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<()>, ProgramError> {
        graph.arrange(self.needs())?;
        let columns = match &self.traits.messages {
            Some(kind) => batch::run(self, kind, engine, graph)?,
            None => plain::run(self, engine, graph)?,
        };
        lock(&self.result).columns = columns;
        Ok(Values(graph.partitions().iter().map(|partition| vec![(); partition.masters().len()]).collect()).into())
    }

    fn extras(&self, _: &mut Engine, _: &mut Graph, _: &Values<()>) -> Result<Extras, ProgramError> {
        Ok(std::mem::take(&mut lock(&self.result)))
    }

    fn row((): &()) -> impl Serialize {
        NoColumns {}
    }
}
