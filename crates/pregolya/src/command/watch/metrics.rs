//! The figures of a run in the text format of Prometheus.

use std::fmt::Write;

use pregolya_exchange::{EventKind, Phase, Vitals};

use super::Board;
use super::verdict::seconds_in;

fn label(name: &str, value: impl ToString) -> String {
    let value = value.to_string().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("{{{name}=\"{value}\"}}")
}

pub(super) fn text(board: &Board) -> String {
    let (history, work, mut text) = (board.history(), board.progress.work(), String::new());
    let mut add = |name: &str, help: &str, series: Vec<(String, f64)>| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(text, "# HELP pregolya_{name} {help}\n# TYPE pregolya_{name} {kind}");
        series.iter().for_each(|(labels, value)| _ = writeln!(text, "pregolya_{name}{labels} {value}"));
    };
    let one = |count: u64| vec![(String::new(), count as f64)];
    let by_phase =
        |figure: &dyn Fn(Phase) -> f64| Phase::ALL.map(|phase| (label("phase", phase.name()), figure(phase))).into();
    let by_worker = |figure: fn(&Vitals) -> f64| {
        history.workers.iter().map(|(worker, vitals)| (label("worker", worker), figure(vitals))).collect()
    };
    let (events, last) = (|kind| one(history.counts.get(&kind).copied().unwrap_or(0)), history.samples.last());
    let aggregates =
        last.iter().flat_map(|sample| &sample.aggregates).map(|(name, value)| (label("name", name), *value));
    add(
        "phase",
        "1 for the phase that is under way.",
        by_phase(&|phase| f64::from(u8::from(phase == board.progress.phase()))),
    );
    add("phase_seconds_total", "The time in each phase.", by_phase(&|phase| seconds_in(&history, phase)));
    add("supersteps_total", "Supersteps, with those that ran again.", one(board.progress.supersteps()));
    add("active_vertices_total", "How often a vertex has run.", one(work.active));
    add("messages_total", "Messages sent.", one(work.messages));
    add("exchanged_bytes_total", "Bytes that supersteps sent between partitions.", one(work.bytes));
    add("aggregate", "The latest values of the aggregators.", aggregates.collect());
    add("checkpoints_total", "Checkpoints committed.", events(EventKind::Checkpoint));
    add("lost_workers_total", "Workers lost.", events(EventKind::Loss));
    add("recoveries_total", "Times that partitions started again.", events(EventKind::Recovery));
    add("peak_memory_bytes", "The most memory of this process.", one(pregolya_cluster::peak_memory().unwrap_or(0)));
    add("worker_working_seconds_total", "The time that each worker was at work.", by_worker(|vitals| vitals.working));
    add("worker_waiting_seconds_total", "The time that each waited for others.", by_worker(|vitals| vitals.waiting));
    add("worker_peak_memory_bytes", "The most memory of each.", by_worker(|vitals| vitals.memory as f64));
    add(
        "worker_sent_bytes_total",
        "Bytes that each sent to others.",
        by_worker(|vitals| vitals.sent.values().sum::<u64>() as f64),
    );
    text
}
