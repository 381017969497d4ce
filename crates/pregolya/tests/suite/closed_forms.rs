//! Graphs whose answers are known by formula.

use pregolya::algorithms::{Bfs, Components, PageRank, Sssp};
use pregolya::{Algorithm, Engine};

use crate::support::{Cut, Files, Sample};

fn assert_ranks(sample: &Sample, expected: impl Fn(usize) -> f64) {
    let ranks = sample.numbers(&sample.write(0).run(&PageRank { tolerance: 1e-12, ..PageRank::default() }));
    let error: f64 = ranks.iter().enumerate().map(|(vertex, rank)| (rank.unwrap() - expected(vertex)).abs()).sum();
    assert!(error < 2e-12, "off by {error}");
}

#[test]
fn ranks_are_even_on_a_cycle_a_clique_and_no_edges() {
    assert_ranks(&Sample::numbered(9, (0..9).map(|v| (v, (v + 1) % 9)), false), |_| 1.0 / 9.0);
    assert_ranks(&Sample::numbered(6, (0..6).flat_map(|v| (0..v).map(move |u| (u, v))), true), |_| 1.0 / 6.0);
    assert_ranks(&Sample::numbered(4, [], false), |_| 0.25);
}

#[test]
fn the_centre_of_a_star_has_its_known_rank() {
    let centre = (0.15 / 101.0 + 0.85) / 1.85;
    let star = Sample::numbered(101, (1..=100).map(|leaf| (0, leaf)), true);
    assert_ranks(&star, |vertex| if vertex == 0 { centre } else { (1.0 - centre) / 100.0 });
}

#[test]
fn ranks_do_not_depend_on_the_scale_of_the_weights() {
    let run = |scale: &str| {
        let files = Files::new("e.csv", format!("src,dst,w\na,b,1{scale}\na,c,3{scale}\nb,a,2{scale}\nc,a,0\n"));
        files.with(|options| options.weight = Some("w".into())).try_run(
            &PageRank::default(),
            Cut::Contiguous(1),
            Engine::default(),
        )
    };
    let sample = Sample { ids: ["a", "b", "c"].map(String::from).into(), edges: Vec::new(), undirected: false };
    let expected = sample.numbers(&run("").unwrap());
    for scale in ["e-300", "e300"] {
        let ranks = sample.numbers(&run(scale).unwrap());
        assert!(ranks.iter().zip(&expected).all(|(a, b)| (a.unwrap() - b.unwrap()).abs() < 1e-14), "{scale}");
    }
    assert!(run("e-320").unwrap_err().to_string().contains("rescale"));
}

#[test]
fn distances_along_a_long_path_are_its_positions() {
    const VERTICES: usize = 50_000;
    let path = Sample::numbered(VERTICES, (1..VERTICES).map(|v| (v - 1, v)), false);
    let (files, sources) = (path.write(0), vec!["1".to_owned()]);
    let expected: Vec<_> = (0..VERTICES).map(|v| v.checked_sub(1).map(|hops| hops as f64)).collect();
    assert!(path.numbers(&files.run(&Bfs::from(sources.clone()))) == expected);
    assert!(path.numbers(&files.run(&Sssp::from(sources))) == expected);
}

#[test]
fn a_distance_past_the_range_of_floats_is_infinite_and_not_unreachable() {
    let files = Files::new("e.txt", "1 2 1e308\n2 3 1e308\n4 1 1\n");
    assert_eq!(files.run(&Sssp::from(["1"])), "id,distance\n1,0.0\n2,1e+308\n3,inf\n4,\n");
}

#[test]
fn components_of_a_scattered_path_take_few_supersteps() {
    const VERTICES: usize = 50_000;
    let mut order: Vec<usize> = (0..VERTICES).collect();
    for shuffled in [false, true] {
        if shuffled {
            fastrand::Rng::with_seed(1).shuffle(&mut order);
        }
        let path = Sample::numbered(VERTICES, order.windows(2).map(|pair| (pair[0], pair[1])), false);
        let (algorithm, mut engine) = (Components::default(), Engine::default());
        let mut graph = path.write(0).load(Cut::random(7, 0, true), algorithm.needs()).unwrap();
        let labels = algorithm.run(&mut engine, &mut graph).unwrap();
        assert_eq!(labels.values.0.iter().flatten().filter(|label| label.0 == 0).count(), VERTICES);
        assert!(engine.supersteps() < 100, "{} supersteps", engine.supersteps());
    }
}
