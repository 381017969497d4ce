//! The algorithms beyond searching and ranking agree with serial references, however the graph is cut.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use itertools::{Itertools, iproduct};
use pregolya::algorithms::{Betweenness, Bfs, Cdlp, Components, KCore, Lcc, Leiden, PathOptions, Scc, Sssp, Triangles};
use pregolya::{Algorithm, Engine, Figure};

use crate::support::{Cut, Sample, on_threads, to_csv};

/// Random multigraphs with loops, from nearly empty to dense.
fn samples() -> impl Iterator<Item = Sample> {
    let random = (0..14)
        .map(|seed| Sample::random(seed, 5 + 6 * seed as usize, (5 + 6 * seed as usize) * (1 + seed as usize % 5)));
    random.chain([Sample::numbered(0, [], false), Sample::numbered(3, [(1, 1)], true)])
}

/// The cells after `id`, which must be the same for every cut, any threads and any order of the rows.
fn result(sample: &Sample, algorithm: &impl Algorithm) -> Vec<Vec<String>> {
    let expected = sample.write(0).run(algorithm);
    let ways = [
        (Cut::Contiguous(3), 3, Engine::default()),
        (Cut::random(4, 1, true), 1, Engine::default()),
        (Cut::random(5, 2, false), 2, Engine::default().checking_replay()),
    ];
    for (cut, threads, engine) in ways {
        assert_eq!(
            on_threads(threads, || sample.write(1).try_run(algorithm, cut, engine).unwrap()),
            expected,
            "{cut:?}"
        );
    }
    csv::Reader::from_reader(expected.as_bytes())
        .into_records()
        .map(|row| row.unwrap().iter().skip(1).map(String::from).collect())
        .collect()
}

fn numbers(sample: &Sample, algorithm: &impl Algorithm) -> Vec<f64> {
    result(sample, algorithm).iter().map(|row| row[0].parse().unwrap()).collect()
}

fn labels(sample: &Sample, algorithm: &impl Algorithm) -> Vec<usize> {
    result(sample, algorithm).iter().map(|row| sample.ids.iter().position(|id| *id == row[0]).unwrap()).collect()
}

/// Each vertex's distinct targets, and its distinct neighbours.
fn simple(sample: &Sample) -> [Vec<BTreeSet<usize>>; 2] {
    let [mut targets, mut neighbours] = [(); 2].map(|()| vec![BTreeSet::new(); sample.ids.len()]);
    for (a, b, _) in sample.arcs().into_iter().filter(|arc| arc.0 != arc.1) {
        targets[a].insert(b);
        neighbours[a].insert(b);
        neighbours[b].insert(a);
    }
    [targets, neighbours]
}

/// The hops from a source, and the number of shortest paths.
fn search(targets: &[BTreeSet<usize>], source: usize) -> Vec<Option<(usize, f64)>> {
    let (mut found, mut queue) = (vec![None; targets.len()], VecDeque::from([source]));
    found[source] = Some((0, 1.0));
    while let Some(vertex) = queue.pop_front() {
        let (hops, paths) = found[vertex].unwrap();
        for &other in &targets[vertex] {
            queue.extend(found[other].is_none().then_some(other));
            let (theirs, count) = found[other].get_or_insert((hops + 1, 0.0));
            *count += if *theirs == hops + 1 { paths } else { 0.0 };
        }
    }
    found
}

#[track_caller]
fn assert_close(got: &[f64], expected: impl Iterator<Item = f64>) {
    got.iter().zip_eq(expected).for_each(|(got, expected)| {
        assert!((got - expected).abs() <= 1e-9 * expected.max(1.0), "{got}, not {expected}")
    });
}

#[test]
fn triangles_and_clustering_coefficients() {
    for sample in samples() {
        let [targets, neighbours] = simple(&sample);
        let closed = |edges: &[BTreeSet<usize>], around: &BTreeSet<usize>| {
            around.iter().map(|&a| edges[a].intersection(around).count()).sum::<usize>() as f64
        };
        assert_close(
            &numbers(&sample, &Triangles {}),
            neighbours.iter().map(|around| closed(&neighbours, around) / 2.0),
        );
        let pairs = |around: &BTreeSet<usize>| (around.len() * around.len().saturating_sub(1)).max(1) as f64;
        assert_close(
            &numbers(&sample, &Lcc {}),
            neighbours.iter().map(|around| closed(&targets, around) / pairs(around)),
        );
    }
}

#[test]
fn core_numbers() {
    for sample in samples() {
        let ([_, neighbours], mut k) = (simple(&sample), 0);
        let (mut left, mut cores) = (BTreeSet::from_iter(0..neighbours.len()), vec![0.0; neighbours.len()]);
        while let Some((degree, vertex)) =
            left.iter().map(|&vertex| (neighbours[vertex].intersection(&left).count(), vertex)).min()
        {
            k = k.max(degree);
            cores[left.take(&vertex).unwrap()] = k as f64;
        }
        assert_eq!(numbers(&sample, &KCore {}), cores);
    }
}

#[test]
fn strong_components() {
    let cycles =
        Sample::numbered(600, (0..600).flat_map(|v| [(v, v / 3 * 3 + (v + 1) % 3), (v, (v + 3).min(599))]), false);
    for sample in samples().chain([cycles]) {
        let (targets, all) = (&simple(&sample)[0], 0..sample.ids.len());
        let reach = all.clone().map(|source| search(targets, source)).collect_vec();
        let least = |v: usize| all.clone().find(|&other| reach[v][other].and(reach[other][v]).is_some()).unwrap();
        assert_eq!(labels(&sample, &Scc {}), all.clone().map(least).collect_vec());
    }
}

#[test]
fn propagated_labels() {
    for (sample, iterations) in samples().chain([Sample::random(1, 60, 3000)]).zip([3, 0, 1, 6].into_iter().cycle()) {
        let mut votes = sample.arcs();
        votes.extend(sample.edges.iter().filter(|_| !sample.undirected).map(|&(a, b, weight)| (b, a, weight)));
        let mut expected = Vec::from_iter(0..sample.ids.len());
        for _ in 0..iterations {
            let winner = |v: usize| {
                votes
                    .iter()
                    .filter(|vote| vote.0 == v)
                    .map(|vote| expected[vote.1])
                    .counts()
                    .into_iter()
                    .max_by_key(|&(label, count)| (count, !label))
            };
            expected = (0..expected.len()).map(|v| winner(v).map_or(expected[v], |(label, _)| label)).collect();
        }
        assert_eq!(labels(&sample, &Cdlp { iterations }), expected);
    }
}

#[test]
fn betweenness_by_its_definition() {
    for sample in samples() {
        let (targets, all) = (&simple(&sample)[0], 0..sample.ids.len());
        let paths = all.clone().map(|source| search(targets, source)).collect_vec();
        let share = |s: usize, v: usize, t: usize| {
            let ((whole, before), after) = (paths[s][t].zip(paths[s][v])?, paths[v][t]?);
            (s != v && v != t && before.0 + after.0 == whole.0).then_some(before.1 * after.1 / whole.1)
        };
        let through = |v| {
            iproduct!(all.clone(), all.clone()).filter_map(|(s, t)| share(s, v, t)).sum::<f64>()
                / if sample.undirected { 2.0 } else { 1.0 }
        };
        assert_close(&numbers(&sample, &Betweenness::default()), all.clone().map(through));
        numbers(&sample, &Betweenness { samples: Some(3), seed: 5 });
    }
}

#[test]
fn communities_are_connected_and_have_the_modularity_that_is_told() {
    for (sample, is_weighted, resolution) in samples()
        .zip([(false, 1.0), (true, 1.0), (true, 0.3)].into_iter().cycle())
        .map(|(sample, (a, b))| (sample, a, b))
    {
        let leiden = Leiden { resolution, seed: 3 };
        labels(&sample, &leiden);
        let files = sample.write(0).with(|options| options.weight = is_weighted.then(|| "weight".into()));
        let (mut engine, mut graph) = (Engine::default(), files.load(Cut::random(3, 0, true), leiden.needs()).unwrap());
        let text = to_csv(&pregolya::run(&leiden, &mut engine, &mut graph).unwrap());
        assert_eq!(text, files.run(&leiden));
        let of = sample
            .column(&text)
            .iter()
            .map(|label| sample.ids.iter().position(|id| id == label).unwrap())
            .collect_vec();
        let inside = Sample {
            edges: sample.edges.iter().copied().filter(|edge| of[edge.0] == of[edge.1]).collect(),
            ..sample.clone()
        };
        assert!((0..of.len()).all(|v| of[v] <= v && search(&simple(&inside)[1], of[v])[v].is_some()));

        let weight = |edge: &(usize, usize, f64)| if is_weighted { edge.2 } else { 1.0 };
        let (total, mut strengths) = (sample.edges.iter().map(weight).sum::<f64>(), BTreeMap::<usize, f64>::new());
        sample.edges.iter().for_each(|edge| {
            [edge.0, edge.1].into_iter().for_each(|end| *strengths.entry(of[end]).or_default() += weight(edge))
        });
        let expected = inside.edges.iter().map(weight).sum::<f64>() / total
            - resolution * strengths.values().map(|sum| (sum / 2.0 / total).powi(2)).sum::<f64>();
        let Figure::Measure(told) = engine.figures()["modularity"] else { panic!() };
        assert!(total == 0.0 || (told - expected).abs() < 1e-6, "{told}, not {expected}");
    }
}

#[test]
fn thresholds_hubs_and_sizes() {
    for sample in samples() {
        let rows = result(&sample, &Components { thresholds: vec![0.25, 0.6], max_degree: Some(5), sizes: true });
        for (index, threshold) in [0.25, 0.6].into_iter().enumerate() {
            let strong = sample.edges.iter().copied().filter(|edge| edge.2 >= threshold).collect_vec();
            let is_hub = |v: usize| strong.iter().filter(|edge| edge.0 == v || edge.1 == v).count() > 5;
            let kept = Sample {
                edges: strong.iter().copied().filter(|edge| !is_hub(edge.0) && !is_hub(edge.1)).collect(),
                ..sample.clone()
            };
            for (v, row) in rows.iter().enumerate() {
                let members = search(&simple(&kept)[1], v).iter().positions(Option::is_some).collect_vec();
                let edges = kept.edges.iter().filter(|edge| members.contains(&edge.0)).count();
                assert_eq!(
                    row[3 * index..][..3],
                    [sample.ids[members[0]].clone(), members.len().to_string(), edges.to_string()]
                );
            }
        }
    }
}

#[test]
fn predecessors_and_nearest_sources_break_ties_by_hops_and_then_id() {
    for (sample, (reverse, by_hops)) in
        samples().filter(|sample| sample.ids.len() > 3).zip(iproduct!([false, true], [false, false, true]).cycle())
    {
        let furthest = if by_hops { 3.0 } else { 400.0 };
        let paths = PathOptions {
            reverse,
            max_distance: Some(furthest),
            predecessor: true,
            nearest_source: true,
            target: None,
        };
        let sources = vec![sample.ids[0].clone(), sample.ids[3].clone()];
        let run = |paths| {
            if by_hops {
                result(&sample, &Bfs { sources: sources.clone(), paths })
            } else {
                result(&sample, &Sssp { sources: sources.clone(), paths })
            }
        };
        let rows = run(paths.clone());
        let distances = rows.iter().map(|row| row[0].parse().unwrap_or(f64::INFINITY)).collect_vec();
        let arcs =
            sample.arcs().into_iter().map(|(a, b, weight)| if reverse { (b, a, weight) } else { (a, b, weight) });
        let arcs = arcs
            .map(|(a, b, weight)| (a, b, distances[a] + if by_hops { 1.0 } else { weight }))
            .filter(|arc| arc.2 <= furthest)
            .collect_vec();
        assert!(
            arcs.iter().all(|arc| distances[arc.1] <= arc.2)
                && distances.iter().all(|&distance| distance <= furthest || distance.is_infinite())
        );
        let mut best = BTreeMap::from([0, 3].map(|source| (source, (None, source))));
        let mut level = vec![0, 3];
        while !level.is_empty() {
            let tight = arcs
                .iter()
                .filter(|arc| level.contains(&arc.0) && !best.contains_key(&arc.1) && arc.2 == distances[arc.1]);
            let offers =
                tight.map(|arc| (arc.1, (Some(arc.0), best[&arc.0].1))).into_grouping_map().reduce(|a, _, b| a.min(b));
            level = offers.keys().copied().collect();
            best.extend(offers);
        }
        let id = |vertex: Option<usize>| vertex.map_or(String::new(), |vertex| sample.ids[vertex].clone());
        for (v, row) in rows.iter().enumerate() {
            assert_eq!(
                (row[0].is_empty(), &row[1..]),
                (
                    !best.contains_key(&v),
                    &[id(best.get(&v).and_then(|best| best.0)), id(best.get(&v).map(|best| best.1))][..]
                )
            );
        }
        let target = *best.keys().last().unwrap();
        let path = std::iter::successors(Some(target), |vertex| best[vertex].0)
            .map(|vertex| rows[vertex].clone())
            .collect_vec();
        assert!(run(PathOptions { target: Some(id(Some(target))), ..paths }).into_iter().rev().eq(path));
    }
}
