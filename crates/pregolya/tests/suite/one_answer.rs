//! On seeded random graphs, each algorithm agrees with a serial reference, and gives the same bytes however it is run.

use pregolya::algorithms::{Bfs, Components, PageRank, Sssp};
use pregolya::{Algorithm, Engine, Needs, WeightUse};

use crate::reference;
use crate::support::{Cut, Sample, on_threads, to_csv};

/// Many small graphs, and two that are large enough for every parallel kernel and for several tiles.
fn samples() -> impl Iterator<Item = (u64, Sample)> {
    let small = (0..40).map(|seed| (seed, 2 + (seed * seed) as usize / 4, [0, 1, 2, 8][seed as usize % 4]));
    let all = small.chain([(45, 70_000, 3), (42, 20_000, 16)]);
    all.map(|(seed, vertices, degree)| (seed, Sample::random(seed, vertices, vertices * degree + vertices / 2)))
}

/// The result, after checking that it is the same on other threads, partitions and orders of rows, without hints, and
/// when every partition is saved, restored and replayed alone at every round.
fn the_one_answer(seed: u64, sample: &Sample, weighted: bool, algorithm: &impl Algorithm) -> String {
    let files =
        [0, 1].map(|order| sample.write(order).with(|options| options.weight = weighted.then(|| "weight".into())));
    let run = |threads, order: usize, cut, engine| {
        on_threads(threads, || files[order].try_run(algorithm, cut, engine).unwrap())
    };
    let (plain, replaying) = (Engine::default, || Engine::default().checking_replay());
    let expected = run(1, 0, Cut::Contiguous(1), plain());
    let careful = || if sample.ids.len() < 1000 { replaying() } else { plain() };
    let ways = [
        (2, 1, Cut::Contiguous(1), careful()),
        (7, 0, Cut::Contiguous(2), plain()),
        (2, 0, Cut::Contiguous(7), careful()),
        (7, 1, Cut::Contiguous(1), plain().without_hints()),
        (1, 1, Cut::random(7, seed, true), careful()),
        (2, 0, Cut::random(2, seed, true), plain()),
        (2, 0, Cut::random(3, seed, false), careful().without_hints()),
    ];
    for (threads, order, cut, engine) in ways {
        let way = format!("seed {seed}, {threads} threads, {cut:?}, {engine:?}");
        assert!(run(threads, order, cut, engine) == expected, "another result with {way}");
    }
    expected
}

fn sources(seed: u64, sample: &Sample) -> (Vec<usize>, Vec<String>) {
    let vertices = [0, sample.ids.len() - 1][..1 + seed as usize / 2 % 2].to_vec();
    let ids = vertices.iter().chain(&vertices).map(|&vertex| sample.ids[vertex].clone()).collect();
    (vertices, ids)
}

#[test]
fn bfs() {
    for (seed, sample) in samples() {
        let (vertices, sources) = sources(seed, &sample);
        let result = the_one_answer(seed, &sample, false, &Bfs::from(sources));
        assert!(sample.numbers(&result) == reference::distances(&sample, &vertices, false), "seed {seed}");
    }
}

#[test]
fn sssp() {
    for (seed, sample) in samples() {
        let (vertices, sources) = sources(seed, &sample);
        let result = the_one_answer(seed, &sample, false, &Sssp::from(sources));
        assert!(sample.numbers(&result) == reference::distances(&sample, &vertices, true), "seed {seed}");
    }
}

#[test]
fn components() {
    for (seed, sample) in samples() {
        let result = the_one_answer(seed, &sample, false, &Components::default());
        let expected = reference::components(&sample).into_iter().map(|least| &sample.ids[least]);
        assert!(sample.column(&result).iter().eq(expected), "seed {seed}");
    }
}

#[test]
fn pagerank() {
    for (seed, sample) in samples() {
        let (vertices, sources) = if seed % 3 == 1 { sources(seed, &sample) } else { Default::default() };
        let (weighted, iterations) = (seed % 7 < 3, (seed % 4 != 3).then_some(seed % 6));
        let result = the_one_answer(seed, &sample, weighted, &PageRank { sources, iterations, ..PageRank::default() });
        let expected = reference::ranks(&sample, &vertices, weighted, iterations.unwrap_or(200));
        let error: f64 =
            sample.numbers(&result).iter().zip(expected).map(|(got, rank)| (got.unwrap() - rank).abs()).sum();
        assert!(error < if iterations.is_some() { 1e-11 } else { 1e-6 }, "seed {seed}: off by {error}");
    }
}

#[test]
fn large_partitions_replay_too() {
    let sample = Sample::random(45, 20_000, 150_000);
    let (files, sources) = (sample.write(0), vec![sample.ids[0].clone()]);
    let (cut, engine) = (Cut::random(2, 0, true), Engine::default().checking_replay());
    let (bfs, sssp) = (Bfs::from(sources.clone()), Sssp::from(sources));
    assert!(files.try_run(&bfs, cut, engine.clone()).unwrap() == files.run(&bfs));
    assert!(files.try_run(&sssp, cut, engine).unwrap() == files.run(&sssp));
}

#[test]
fn a_loaded_graph_serves_every_algorithm_in_any_order() {
    for (seed, cut) in [(10, Cut::Contiguous(1)), (11, Cut::Contiguous(1)), (12, Cut::random(3, 0, true))] {
        let sample = Sample::random(seed, 3000, 9000);
        let files = sample.write(0).with(|options| options.weight = (seed > 10).then(|| "weight".into()));
        let sources = vec![sample.ids[0].clone()];
        let mut graph = files.load(cut, Needs { weights: WeightUse::Required, ..Needs::NONE }).unwrap();
        macro_rules! check {
            ($($algorithm:expr),*) => {$(
                let result = to_csv(&pregolya::run(&$algorithm, &mut Engine::default(), &mut graph).unwrap());
                assert!(result == files.run(&$algorithm), "seed {seed}: {}", stringify!($algorithm));
            )*};
        }
        check!(PageRank::default(), Bfs::from(sources.clone()), Components::default(), Sssp::from(sources.clone()));
    }
}
