//! Every rule follows its formula, and every policy makes a valid cut that changes no result.

use std::collections::BTreeSet;

use itertools::{Itertools, iproduct};
use pregolya::algorithms::{Bfs, Components, PageRank, Sssp};
use pregolya::partition::{EDGE_RULES, MASTER_RULES, Quality, Survey};
use pregolya::{CutOptions, Engine, Graph, IdRef, Loader, Needs};

use crate::support::{Cut, Files, Sample, on_threads};

const WHOLE: Needs = Needs { out_edges: true, in_edges: true, ..Needs::NONE };

/// The master of each vertex, the owner of each of the given edges, and the quality.
fn surveyed(graph: &Graph, options: &CutOptions, arcs: &[(usize, usize, f64)]) -> (Vec<usize>, Vec<usize>, Quality) {
    let survey = Survey::of_graph(graph);
    let cut = survey.cut(survey.policy(options, Needs::NONE).unwrap(), options).unwrap();
    let owners = arcs.iter().map(|arc| survey.owner(&cut, 0, [arc.0 as u32, arc.1 as u32]).0).collect();
    (survey.masters(&cut).0[0].iter().map(|&master| master.into()).collect(), owners, survey.quality(&cut).unwrap())
}

fn built_masters(graph: &Graph) -> Vec<usize> {
    let mut masters = vec![None; graph.facts().vertices as usize];
    for partition in graph.partitions() {
        partition
            .masters()
            .iter()
            .for_each(|vertex| assert!(masters[vertex as usize].replace(partition.index()).is_none()));
    }
    masters.into_iter().map(Option::unwrap).collect()
}

/// The formulas of the manual, one vertex after another.
fn serial_masters(sample: &Sample, rule: &str, inward: bool, k: usize) -> (Vec<usize>, Vec<u64>) {
    let (n, arcs) = (sample.ids.len(), sample.arcs());
    let degrees: Vec<u64> =
        (0..n).map(|v| arcs.iter().filter(|arc| v == if inward { arc.1 } else { arc.0 }).count() as u64).collect();
    let by_edges = |v: usize| degrees[..v].iter().sum::<u64>() as usize / (arcs.len() + 1).div_ceil(k);
    let size = |v: usize| {
        if rule == "fennel-eb" { (1.0 + degrees[v] as f64 * n as f64 / arcs.len() as f64) / 2.0 } else { 1.0 }
    };
    let capacity = (n as f64 / k as f64 * 1.03).max(n.div_ceil(k) as f64);
    let alpha = sample.edges.len() as f64 * (k as f64).sqrt() / (n as f64).powf(1.5);

    let mut masters = vec![k; n];

    let mut loads = vec![0.0f64; k];
    let is_heavy = |v: usize| size(v) > (capacity - n as f64 / k as f64).max(1.0);
    for v in (0..n).sorted_by_key(|&v| u64::MAX - if is_heavy(v) { degrees[v] } else { 0 }) {
        let neighbours = |p| {
            sample
                .edges
                .iter()
                .filter(|&&(a, b, _)| a != b && (a == v && masters[b] == p || b == v && masters[a] == p))
                .count() as f64
        };
        let fits = |p: usize| loads[p] + size(v) <= capacity;
        let score = |p: usize| match rule {
            _ if !fits(p) => f64::NEG_INFINITY,

            _ => neighbours(p) - alpha * 1.5 * loads[p].sqrt(),
        };
        masters[v] = match rule {
            "hash" => (IdRef::Integer(sample.ids[v].parse().unwrap()).stable_hash() % k as u64) as usize,
            "contiguous" => v / n.div_ceil(k),
            "contiguous-eb" => by_edges(v),
            "fennel-eb" if degrees[v] > 5 && fits(by_edges(v)) => by_edges(v),
            _ => (0..k).min_by(|&a, &b| (score(b), loads[a]).partial_cmp(&(score(a), loads[b])).unwrap()).unwrap(),
        };
        loads[masters[v]] += size(v);
    }
    (masters, degrees)
}

#[test]
fn every_pair_of_rules_follows_its_formulas_and_is_built_as_it_was_measured() {
    for (seed, vertices, k, columns) in [(0, 40, 4, 2), (5, 30, 6, 2), (1, 25, 5, 1), (6, 5, 9, 3)] {
        let sample = Sample::random(seed, vertices, 3 * vertices);
        let (files, arcs) = (sample.write(0), sample.arcs());
        let whole = files.load(Cut::Contiguous(1), WHOLE).unwrap();
        for (master, edge) in iproduct!(MASTER_RULES, EDGE_RULES) {
            let (cut, way) = (Cut::Named(k, master, edge), format!("seed {seed}, {master}+{edge}"));
            let (masters, owners, quality) = surveyed(&whole, &cut.options(), &arcs);
            let (expected, d) = serial_masters(&sample, master, edge == "target", k);
            if master == "restream" {
                let capacity = (vertices * 103 / 100 / k).max(vertices.div_ceil(k));
                assert!(masters.iter().counts().values().all(|&load| load <= capacity), "{way}");
            } else {
                assert_eq!(masters, expected, "{way}");
            }
            let owner = |&(s, t, _): &(usize, usize, f64)| match edge {
                "target" => masters[t],
                "hybrid" if d[s] > 5 => masters[t],
                "cartesian" => masters[s] / columns * columns + masters[t] % columns,
                "low-degree" if d[t] == d[s] && (masters[s] + masters[t]) % 2 == 0 => masters[s].min(masters[t]),
                "low-degree" if d[t] == d[s] => masters[s].max(masters[t]),
                "low-degree" if d[t] < d[s] => masters[t],
                _ => masters[s],
            };
            assert!(arcs.iter().map(owner).eq(owners.iter().copied()), "{way}");

            let ends = arcs.iter().zip(&owners).flat_map(|(arc, &owner)| [(arc.0, owner), (arc.1, owner)]);
            let copies: BTreeSet<(usize, usize)> = ends.chain(masters.iter().copied().enumerate()).collect();
            let most = (0..vertices).map(|v| copies.range((v, 0)..(v + 1, 0)).count()).max().unwrap();
            assert!(edge != "cartesian" || most < k / columns + columns, "{way}");
            let cut_edges = sample.edges.iter().filter(|edge| masters[edge.0] != masters[edge.1]).count();
            let fullest = (0..k).map(|p| owners.iter().filter(|&&owner| owner == p).count()).max().unwrap();
            let expected = [(cut_edges, sample.edges.len()), (copies.len(), vertices), (fullest * k, arcs.len())];
            let measured = [quality.edge_cut, quality.replication_factor, quality.edge_imbalance];
            assert!(
                expected.iter().zip(measured).all(|(&(a, b), got)| (a as f64 / b as f64 - got).abs() < 1e-12),
                "{way}"
            );

            let built = files.load(cut, Needs::NONE).unwrap();
            let again = Survey::of_graph(&built);
            let same_cut = again.cut(cut.options().chosen().unwrap().unwrap(), &cut.options()).unwrap();
            assert_eq!(again.quality(&same_cut).unwrap(), quality, "{way}");
            assert_eq!(built_masters(&built), masters, "{way}");
            assert_eq!(
                built.partitions().iter().map(|partition| partition.local_vertices()).sum::<usize>(),
                copies.len(),
                "{way}"
            );
        }
    }
}

#[test]
fn many_streams_give_one_assignment_within_the_capacity() {
    let sample = Sample::random(0, 140_000, 250_000);
    let files = [0, 1].map(|order| sample.write(order));
    let whole = files[0].load(Cut::Contiguous(1), WHOLE).unwrap();
    let random = surveyed(&whole, &Cut::Named(5, "hash", "source").options(), &[]).2.edge_cut;
    for master in ["fennel", "fennel-eb", "restream"] {
        let cut = Cut::Named(5, master, "source");
        let (masters, _, quality) = on_threads(1, || surveyed(&whole, &cut.options(), &[]));
        assert!(
            quality.edge_cut < 0.9 * random && (master == "fennel-eb" || quality.vertex_imbalance <= 1.03),
            "{master}: {quality:?}"
        );
        assert!(on_threads(7, || built_masters(&files[1].load(cut, Needs::NONE).unwrap())) == masters, "{master}");
    }
}

#[test]
fn a_hub_that_comes_last_still_fits() {
    let star = Sample::numbered(1001, (0..1000).map(|leaf| (leaf, 1000)), true).write(0);
    let options = CutOptions { hub_degree: 5000, ..Cut::Named(2, "fennel-eb", "source").options() };
    let (masters, ..) = surveyed(&star.load(Cut::Contiguous(1), WHOLE).unwrap(), &options, &[]);
    let with_the_hub = masters[..1000].iter().filter(|&&master| master == masters[1000]).count();
    assert!(250.75 + 0.75025 * with_the_hub as f64 <= 500.5 * 1.03, "{with_the_hub}");
}

/// Both have their ids shuffled, and the larger is too large to be its own sketch.
#[test]
fn restream_comes_close_to_the_best_cut_of_a_grid() {
    for side in [60, 400] {
        let mut names = Vec::from_iter(0..side * side);
        fastrand::Rng::with_seed(0).shuffle(&mut names);
        let steps = iproduct!(0..side, 1..side).flat_map(|(a, b)| [(a * side + b, 1), (b * side + a, side)]);
        let grid = Sample::numbered(side * side, steps.map(|(at, step)| (names[at], names[at - step])), true);
        let (files, cut) = (grid.write(0), Cut::Named(4, "restream", "source"));
        let (masters, _, quality) = surveyed(&files.load(Cut::Contiguous(1), WHOLE).unwrap(), &cut.options(), &[]);
        let over_two_lines = quality.edge_cut * grid.edges.len() as f64 / (2 * side) as f64;
        assert!(over_two_lines < 1.4 && quality.vertex_imbalance <= 1.03, "{over_two_lines}, {quality:?}");
        assert!(built_masters(&files.load(cut, Needs::NONE).unwrap()) == masters);
    }
}

#[test]
fn results_are_the_same_under_every_policy() {
    for sample in [
        Sample::random(4, 200, 900),
        Sample::random(7, 200, 900),
        Sample::numbered(0, [], false),
        Sample::numbered(3, [], true),
    ] {
        let (files, sources) = (sample.write(0), Vec::from_iter(sample.ids.first().cloned()));
        let run = |cut| {
            let (engine, sources) = (Engine::default, || sources.clone());
            let results = [
                files.try_run(&PageRank { iterations: Some(3), ..PageRank::default() }, cut, engine()),
                files.try_run(&Bfs::from(sources()), cut, engine()),
                files.try_run(&Sssp::from(sources()), cut, engine()),
                files.try_run(&Components::default(), cut, engine()),
            ];
            results.map(Result::unwrap)
        };
        let expected = run(Cut::Contiguous(1));
        for (master, edge) in iproduct!(MASTER_RULES, EDGE_RULES) {
            assert!(run(Cut::Named(6, master, edge)) == expected, "{master}+{edge}");
        }
    }
}

#[test]
fn auto_looks_at_the_graph_the_count_and_the_program() {
    let picked = |files: &Files, partitions, needs| {
        let loader = Loader { input: files.options.clone(), cut: CutOptions::into_parts(partitions) };
        loader.load(&files.edges, needs).unwrap().policy().to_owned()
    };
    let mut random = fastrand::Rng::with_seed(0);
    let mut drawn = |edges, sources| {
        Sample::numbered(2000, (0..edges).map(|_| (random.usize(..sources), random.usize(..2000))), true).write(0)
    };
    let (dense, sparse, with_hubs) = (drawn(40_000, 2000), drawn(1000, 2000), drawn(20_000, 20));
    assert_eq!(picked(&with_hubs, 17, Needs::NONE), "contiguous-eb+low-degree");
    let banded = Sample::numbered(5000, iproduct!(0..4970, 1..30).map(|(v, step)| (v, v + step)), true).write(0);
    assert_eq!(picked(&dense, 16, Needs::NONE), "contiguous-eb+cartesian");
    let edge_cuts = [
        picked(&dense, 16, Needs { ordered_edges: true, ..Needs::NONE }),
        picked(&dense, 17, Needs::NONE),
        picked(&banded, 16, Needs::NONE),
        picked(&sparse, 16, Needs::NONE),
    ];
    assert_eq!(edge_cuts, ["contiguous-eb+source"; 4]);
}
