//! Each example gives one answer however it is run, and that answer agrees with an independent serial reference.

use std::collections::{BTreeMap, BTreeSet};

use pregolya::Id;
use pregolya::testing::TestGraph;

macro_rules! examples {
    ($($name:ident: $path:literal),*) => {$(
        #[allow(dead_code, reason = "the example's main is not called")]
        #[path = $path]
        mod $name;
    )*};
}

examples!(
    matching: "../matching.rs", own_rule: "../own_rule.rs", max_value: "../max_value.rs", pagerank: "../pagerank.rs", parts_cost: "../parts_cost.rs",
    routes: "../routes.rs", semi_clustering: "../semi_clustering.rs", shortest_paths: "../shortest_paths.rs",
    spanning_forest: "../spanning_forest.rs"
);

/// A multigraph with loops and many equal weights, and a number for each vertex. Odd seeds have text ids.
struct Sample {
    ids: Vec<Id>,
    numbers: Vec<i64>,
    edges: Vec<(usize, usize, f64)>,
}

fn samples() -> impl Iterator<Item = Sample> {
    (0..12).map(|seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let vertices = if seed < 10 { 3 + 9 * seed as usize } else { 3000 };
        let id =
            |vertex: usize| if seed % 2 == 0 { Id::from(5 * vertex as u64) } else { format!("v{vertex:04}").into() };
        let edge = |_| (random.usize(..vertices), random.usize(..vertices), f64::from(random.u8(..8)) / 2.0);
        let edges = (0..vertices * (1 + seed as usize % 4)).map(edge).collect();
        Sample {
            ids: (0..vertices).map(id).collect(),
            numbers: (0..vertices).map(|_| random.i64(-99..99)).collect(),
            edges,
        }
    })
}

impl Sample {
    fn graph(&self, edge_column: &str, vertex_column: &str) -> TestGraph {
        let edges: String =
            self.edges.iter().map(|&(a, b, weight)| format!("{},{},{weight}\n", self.ids[a], self.ids[b])).collect();
        let vertices: String =
            self.ids.iter().zip(&self.numbers).map(|(id, number)| format!("{id},{number}\n")).collect();
        TestGraph::new(format!("src,dst,{edge_column}\n{edges}"))
            .with_vertices(format!("id,{vertex_column}\n{vertices}"))
    }

    fn weighted(&self) -> TestGraph {
        self.graph("weight", "value")
    }

    fn index(&self, id: &Id) -> usize {
        self.ids.binary_search(id).unwrap()
    }

    /// Applies `relax` to every edge until it reports no change.
    fn settle(&self, mut relax: impl FnMut(usize, usize, f64) -> bool) {
        while self.edges.iter().filter(|&&(a, b, weight)| relax(a, b, weight)).count() > 0 {}
    }

    fn distances(&self) -> Vec<Option<f64>> {
        let mut distances = vec![f64::INFINITY; self.ids.len()];
        distances[0] = 0.0;
        self.settle(|a, b, weight| {
            let through = distances[a] + weight;
            through < distances[b] && std::mem::replace(&mut distances[b], through) > through
        });
        distances.into_iter().map(|distance| distance.is_finite().then_some(distance)).collect()
    }
}

fn values<V>(checked: Result<pregolya::testing::Checked<V>, pregolya::Error>) -> Vec<V> {
    checked.unwrap().values.into_iter().map(|(_, value)| value).collect()
}

#[test]
fn a_rule_of_ones_own_keeps_each_prefix_together() {
    use pregolya::partition::{Arrival, MasterRule, Totals};
    let totals = Totals { partitions: 64, vertices: 3, edges: 0, degrees: 0, threshold: 0, capacity: 0.0 };
    let master = |id: &str| {
        let vertex = Arrival { vertex: pregolya::Ordinal(0), id: id.into(), degree: 0, degrees_before: 0, parts: &[] };
        own_rule::ByPrefix.master(&vertex, &totals)
    };
    assert!(master("north/a") == master("north/b/c") && master("north/a") != master("south/a"));
}

#[test]
fn max_value() {
    for sample in samples() {
        let mut expected = sample.numbers.clone();
        sample.settle(|a, b, _| {
            let best = expected[a].max(expected[b]);
            std::mem::replace(&mut expected[b], best) != best
        });
        assert_eq!(values(sample.weighted().check(&max_value::MaxValue)), expected);
    }
}

#[test]
fn shortest_paths() {
    for sample in samples() {
        let program = shortest_paths::ShortestPaths { source: sample.ids[0].clone() };
        assert_eq!(values(sample.weighted().check(&program)), sample.distances());
    }
}

#[test]
fn routes_are_real_and_shortest() {
    for sample in samples() {
        let mut lightest = BTreeMap::new();
        for &(a, b, weight) in &sample.edges {
            lightest.entry((a, b)).and_modify(|least: &mut f64| *least = least.min(weight)).or_insert(weight);
        }
        let routes = values(sample.weighted().check(&routes::Routes { source: sample.ids[0].clone() }));
        for (vertex, (route, distance)) in routes.iter().zip(sample.distances()).enumerate() {
            let path: Vec<usize> = route.path.iter().map(|id| sample.index(id)).collect();
            let length = (!path.is_empty()).then(|| path.windows(2).map(|step| lightest[&(step[0], step[1])]).sum());
            assert_eq!((route.distance, length), (distance, distance));
            assert!(path.is_empty() || (path[0], path[path.len() - 1]) == (0, vertex));
        }
    }
}

#[test]
fn the_matching_is_valid_maximal_and_follows_its_seed() {
    for mut sample in samples() {
        sample.edges.retain(|edge| edge.0 % 2 == 0 && edge.1 % 2 == 1);
        let partners = |seed| {
            let matches = values(sample.weighted().check(&matching::Matching { seed }));
            matches.iter().map(|found| found.partner.as_ref().map(|id| sample.index(id))).collect::<Vec<_>>()
        };
        let (found, edges) = (partners(0), sample.edges.iter().map(|edge| (edge.0, edge.1)).collect::<BTreeSet<_>>());
        for (vertex, partner) in found.iter().enumerate().filter_map(|(vertex, partner)| Some((vertex, (*partner)?))) {
            assert!(
                found[partner] == Some(vertex)
                    && (edges.contains(&(vertex, partner)) || edges.contains(&(partner, vertex)))
            );
        }
        assert!(edges.iter().all(|&(left, right)| found[left].is_some() || found[right].is_some()));
        assert!(sample.ids.len() < 1000 || partners(1) != found);
    }
}

/// The same rounds on sets, with each score worked out afresh from the whole edge list.
#[test]
fn semi_clusters() {
    let program = semi_clustering::SemiClustering { members: 3, groups: 2, boundary: 0.25, rounds: 4 };
    for sample in samples().take(6) {
        type Groups = BTreeSet<BTreeSet<usize>>;
        let score = |group: &BTreeSet<usize>| {
            let share = |a, b| [0.0, -0.25, 1.0][usize::from(group.contains(&a)) + usize::from(group.contains(&b))];
            let total: f64 =
                sample.edges.iter().filter(|edge| edge.0 != edge.1).map(|&(a, b, weight)| share(a, b) * weight).sum();
            [f64::MIN, total + 0.0, total / 3.0 + 0.0][group.len() - 1]
        };
        let best = |groups: Groups| {
            let mut groups = Vec::from_iter(groups);
            groups.sort_by(|a, b| score(b).total_cmp(&score(a)));
            groups.into_iter().take(2).collect::<Groups>()
        };
        let mut kept: Vec<Groups> = (0..sample.ids.len()).map(|vertex| [[vertex].into()].into()).collect();
        let mut sent = kept.clone();
        for _ in 0..program.rounds {
            let mut heard = vec![Groups::new(); sent.len()];
            for (from, to) in sample.edges.iter().flat_map(|&(a, b, _)| [(a, b), (b, a)]) {
                let joined =
                    sent[from].iter().map(|group| group | &BTreeSet::from([to])).filter(|group| group.len() <= 3);
                heard[to].extend(joined.chain(sent[from].iter().cloned()));
            }
            for (vertex, heard) in heard.into_iter().enumerate() {
                kept[vertex] =
                    best(heard.union(&kept[vertex]).filter(|group| group.contains(&vertex)).cloned().collect());
                sent[vertex] = best(heard);
            }
        }
        let members = |group: &semi_clustering::Group| group.members.iter().map(|id| sample.index(id)).collect();
        let found = values(sample.weighted().undirected().check(&program));
        assert_eq!(found.iter().map(|own| own.groups.iter().map(members).collect()).collect::<Vec<Groups>>(), kept);
    }
}

#[test]
fn the_spanning_forest_is_kruskals() {
    for sample in samples() {
        let mut edges: Vec<_> =
            sample.edges.iter().map(|&(a, b, weight)| (weight.to_bits(), a.min(b), a.max(b))).collect();
        edges.sort_unstable();
        let mut trees: Vec<usize> = (0..sample.ids.len()).collect();
        edges.retain(|&(_, a, b)| {
            let (kept, merged) = (trees[a], trees[b]);
            trees.iter_mut().filter(|tree| **tree == merged).for_each(|tree| *tree = kept);
            kept != merged
        });
        let cables = values(sample.weighted().undirected().check(&spanning_forest::SpanningForest))
            .into_iter()
            .filter_map(|node| node.merged_by);
        let mut found: Vec<_> = cables
            .map(|cable| (cable.weight.to_bits(), sample.index(&cable.ends[0]), sample.index(&cable.ends[1])))
            .collect();
        found.sort_unstable();
        assert_eq!(found, edges);
    }
}

#[test]
fn costs_roll_up_and_a_cycle_is_an_error() {
    for mut sample in samples() {
        sample.edges.retain(|edge| edge.0 < edge.1);
        sample.edges.sort_by_key(|edge| edge.0);
        let mut expected: Vec<f64> = sample.numbers.iter().map(|&cost| cost as f64).collect();
        sample.edges.iter().for_each(|&(part, assembly, quantity)| expected[assembly] += quantity * expected[part]);
        let parts = values(sample.graph("quantity", "cost").check(&parts_cost::PartsCost));
        assert_eq!(parts.iter().map(|part| part.total).collect::<Vec<_>>(), expected);

        sample.edges.extend([(1, 2, 1.0), (2, 1, 1.0)]);
        let error = sample.graph("quantity", "cost").check(&parts_cost::PartsCost).err().unwrap();
        assert!(error.to_string().contains("part of themselves"), "{error}");
    }
    let bicycle = TestGraph::new(include_str!("../../samples/bicycle-uses.csv"))
        .with_vertices(include_str!("../../samples/bicycle-parts.csv"));
    assert!(
        bicycle
            .check(&parts_cost::PartsCost)
            .unwrap()
            .csv
            .starts_with("id,own,total\nbearing,1.5,1.5\nbicycle,40.0,269.0\n")
    );
}

#[test]
fn pagerank_is_the_built_in_one_with_or_without_a_combiner() {
    for sample in samples() {
        let graph = sample.weighted();
        let expected =
            values(graph.check(&pregolya::algorithms::PageRank { iterations: Some(5), ..Default::default() }));
        let combined = values(graph.check(&pagerank::PageRank::<true> { iterations: 5 }));
        assert!(combined.iter().zip(expected).all(|(ours, built_in)| (ours - built_in.rank).abs() < 1e-15));
        assert_eq!(values(graph.check(&pagerank::PageRank::<false> { iterations: 5 })), combined);
    }
}
