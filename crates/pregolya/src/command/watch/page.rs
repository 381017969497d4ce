//! The page itself. All of the user's text goes through the template, which escapes it.

use indicatif::HumanBytes;
use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use pregolya_exchange::{EventKind, History, Phase, Sample, lock};

use super::charts::{over_time, short};
use super::{Board, Picture, verdict};

const LISTED_EVENTS: usize = 12;
/// More workers than this share the rows and columns of the heat map.
const HEAT_MAP_SIDE: usize = 32;

/// A `live` page has a script that keeps it fresh. A report has none.
pub(super) fn whole(board: &Board, live: bool) -> Markup {
    let scripts = if live { "; script-src 'self'; connect-src 'self'" } else { "" };
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content={ "default-src 'none'; style-src 'unsafe-inline'; img-src data:" (scripts) };
                link rel="icon" href="data:,";
                title { (board.title) }
                style { (PreEscaped(include_str!("page.css"))) }
                @if live { script src="page.js" defer {} }
            }
            body { main { (body(board)) } }
        }
    }
}

pub(super) fn body(board: &Board) -> Markup {
    let (history, (state, share)) = (board.history(), lock(&board.outlook).look(&board.progress));
    let pictures = lock(&board.pictures);
    html! {
        h1 { (board.title) }
        @if let Some(verdict) = board.verdict.get() {
            p #state { (verdict) }
        } @else {
            p #state { (format!("{:.0} s", history.seconds())) " · " (state) }
            progress value=[share] {}
        }
        @for line in lock(&board.lines).iter() { p .told { (line) } }
        div .cards {
            (time_line(&history))
            @for shown in pictures.iter().skip(1).chain(pictures.first()) { (picture(shown)) }
            (series(&history.samples))
            (workers(&history))
        }
    }
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.2}%", if whole > 0.0 { (100.0 * part / whole).clamp(0.0, 100.0) } else { 0.0 })
}

fn class_of(kind: EventKind) -> &'static str {
    match kind {
        EventKind::Checkpoint => "checkpoint",
        EventKind::Loss => "loss",
        EventKind::Recovery => "recovery",
    }
}

fn time_line(history: &History) -> Markup {
    let (whole, events, starting) = (history.seconds(), &history.events, verdict::starting(history));
    let last_checkpoint = events.iter().rposition(|event| event.kind == EventKind::Checkpoint);
    let listed = events
        .iter()
        .enumerate()
        .filter(|&(at, event)| event.kind != EventKind::Checkpoint || Some(at) == last_checkpoint);
    html! {
        section .wide {
            h2 { "Time line" }
            div .line .starting {
                @for (phase, start, end) in history.spans() {
                    span .(phase.name()) style={ "left:" (percent(start, whole)) ";width:" (percent(end - start, whole)) } {}
                }
                @for event in events { b .(class_of(event.kind)) title=(event.text) style={ "left:" (percent(event.seconds, whole)) } {} }
            }
            div .key {
                @if starting > whole / 50.0 { span { i .starting {} "starting " (short(starting)) " s" } }
                @for phase in Phase::ALL { span { i .(phase.name()) {} (phase.name()) " " (short(verdict::seconds_in(history, phase))) " s" } }
                @for (&kind, count) in &history.counts { span { i .(class_of(kind)) {} (class_of(kind)) " × " (count) } }
            }
            ul #events {
                @for (_, event) in listed.tail(LISTED_EVENTS) { li { i .(class_of(event.kind)) {} (format!("{:.1} s: ", event.seconds)) (event.text) } }
            }
        }
    }
}

fn picture(Picture { title, columns, rows }: &Picture) -> Markup {
    let most = |column: usize| {
        rows.iter().map(|(_, figures)| figures[column].0).filter(|value| value.is_finite()).fold(0.0, f64::max)
    };
    let (most, is_wide) = ((0..columns.len() - 1).map(most).collect_vec(), columns.len() > 4);
    let width = format!("width:{}%", 70 / most.len());
    html! {
        section .wide[is_wide] {
            h2 { (title) }
            div .scroll { table {
                tr { @for name in columns { th { (name) } } }
                @for (label, figures) in rows {
                    tr {
                        td title=(label) { (label) }
                        @for ((value, text), &most) in figures.iter().zip(&most) { td .bar style={ (width) ";--share:" (percent(*value, most)) } { (text) } }
                    }
                }
            } }
        }
    }
}

/// A chart for each figure that is ever other than 0.
fn series(samples: &[Sample]) -> Markup {
    let each_superstep = |total: fn(&Sample) -> u64| {
        let before = [(0, 0)].into_iter().chain(samples.iter().map(|sample| (sample.supersteps, total(sample))));
        let rate = |(sample, (supersteps, sum)): (&Sample, (u64, u64))| {
            (sample.seconds, (total(sample) - sum) as f64 / (sample.supersteps - supersteps).max(1) as f64)
        };
        samples.iter().zip(before).map(rate).collect_vec()
    };
    let mut charts = vec![
        ("Active vertices in a superstep".to_owned(), each_superstep(|sample| sample.work.active)),
        ("Messages in a superstep".into(), each_superstep(|sample| sample.work.messages)),
        ("Bytes between partitions in a superstep".into(), each_superstep(|sample| sample.work.bytes)),
        ("Supersteps".into(), samples.iter().map(|sample| (sample.seconds, sample.supersteps as f64)).collect()),
    ];
    for (name, _) in samples.iter().rev().flat_map(|sample| &sample.aggregates).unique_by(|(name, _)| name).take(8) {
        let value =
            |sample: &Sample| Some((sample.seconds, sample.aggregates.iter().find(|(other, _)| other == name)?.1));
        charts.push((format!("Aggregator: {name}"), samples.iter().filter_map(value).collect()));
    }
    html! {
        @for (title, points) in charts.iter().filter(|(_, points)| points.iter().any(|point| point.1 != 0.0)) {
            section {
                h2 { (title) }
                (PreEscaped(over_time(points).unwrap_or_default()))
                @if let Some(&(_, last)) = points.last() { p .note { "latest: " (short(last)) } }
            }
        }
    }
}

fn workers(history: &History) -> Markup {
    let (time, size) =
        (|seconds: f64| (seconds, short(seconds) + " s"), |bytes: u64| (bytes as f64, HumanBytes(bytes).to_string()));
    let mut rows = history
        .workers
        .iter()
        .map(|(worker, vitals)| {
            let name = if history.lost.contains(worker) { format!("{worker} (lost)") } else { worker.to_string() };
            (name, vec![time(vitals.working), time(vitals.waiting), size(vitals.memory)])
        })
        .collect_vec();
    if rows.is_empty() {
        rows.push((
            "this process".into(),
            vec![
                time(verdict::seconds_in(history, Phase::Compute)),
                time(0.0),
                size(pregolya_cluster::peak_memory().unwrap_or(0)),
            ],
        ));
    }
    let columns = ["worker", "computing", "waiting", "peak memory"].map(String::from).into();
    html! {
        (picture(&Picture { title: "Workers".into(), columns, rows }))
        @if history.workers.len() > 1 { (heat_map(history)) }
    }
}

fn heat_map(history: &History) -> Markup {
    let all = history.workers.keys().copied().collect_vec();
    let groups = all.chunks(all.len().div_ceil(HEAT_MAP_SIDE)).collect_vec();
    let sent = |from: &[u64], to: &[u64]| {
        from.iter()
            .flat_map(|from| history.workers[from].sent.range(to[0]..=to[to.len() - 1]))
            .map(|(_, &bytes)| bytes)
            .sum::<u64>()
    };
    let cells = groups.iter().map(|from| groups.iter().map(|to| sent(from, to)).collect_vec()).collect_vec();
    let most = cells.iter().flatten().copied().max().unwrap_or(0) as f64;
    html! {
        section .wide[groups.len() > 8] {
            h2 { "Traffic between workers" }
            div .scroll { table #traffic {
                tr { th { "from \\ to" } @for to in &groups { th style="text-align:center" { (to[0]) } } }
                @for (from, row) in groups.iter().zip(&cells) {
                    tr {
                        th { (from[0]) }
                        @for &bytes in row {
                            td .heat title=(HumanBytes(bytes)) style={ "--share:" (percent(0.6 * bytes as f64, most)) } {
                                @if groups.len() <= 12 && bytes > 0 { (short(bytes as f64)) "B" }
                            }
                        }
                    }
                }
            } }
        }
    }
}
