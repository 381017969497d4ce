//! A prepared graph gives what its edge file gave, or a clear error.

use std::path::Path;

use pregolya::algorithms::{Bfs, Components, PageRank, Sssp};
use pregolya::{Algorithm, Engine, Error, Loader, Needs, WeightUse};

use crate::support::{Cut, Files, Sample, to_csv};

const VERSION_1: &[u8] = include_bytes!("../formats/version-1.pgl");

fn run(path: &Path, algorithm: &impl Algorithm) -> Result<String, Error> {
    let mut graph = Loader::default().load(path, algorithm.needs())?;
    Ok(to_csv(&pregolya::run(algorithm, &mut Engine::default(), &mut graph)?))
}

#[test]
fn results_are_those_of_the_edge_file() {
    for seed in 0..20 {
        let vertices = if seed < 18 { 2 + 7 * seed as usize } else { 20_000 };
        let sample = Sample::random(seed, vertices, 5 * vertices);
        let (files, sources) = (sample.write(0), vec![sample.ids[0].clone()]);
        let path = files.edges.with_extension("graph-of-any-name");
        let cut = [Cut::Contiguous(1), Cut::Contiguous(3), Cut::random(4, seed, true)][seed as usize % 3];
        pregolya::prepare(&mut files.load(cut, Needs { weights: WeightUse::IfPresent, ..Needs::NONE }).unwrap(), &path)
            .unwrap();
        macro_rules! check {
            ($($algorithm:expr),*) => {$(
                assert!(run(&path, &$algorithm).unwrap() == files.run(&$algorithm), "seed {seed}: {}", stringify!($algorithm));
            )*};
        }
        check!(PageRank::default(), Components::default(), Bfs::from(sources.clone()), Sssp::from(sources.clone()));
    }
}

/// It was made from `mill,quay,2.5`, `quay,forge,1`, `barn,mill,4` and `forge,mill,0.25` with two partitions.
#[test]
fn a_file_of_version_1_opens() {
    let distances = run(&Files::new("g.pgl", VERSION_1).edges, &Sssp::from(["quay"]));
    assert_eq!(distances.unwrap(), "id,distance\nbarn,\nforge,1.0\nmill,1.25\nquay,0.0\n");
}

#[test]
fn a_damaged_truncated_or_newer_file_is_refused() {
    let outcome = |bytes: &[u8]| {
        run(&Files::new("g.pgl", bytes).edges, &Components::default()).map_err(|error| error.to_string())
    };
    let expected = outcome(VERSION_1).unwrap();
    for at in 0..VERSION_1.len() {
        assert!(outcome(&VERSION_1[..at]).unwrap_err().contains("prepared graph"), "cut at {at}");
        let mut bytes = VERSION_1.to_vec();
        bytes[at] ^= 0x10;
        match outcome(&bytes) {
            Ok(result) => assert!(result == expected && VERSION_1[at] == 0, "only padding may change, not byte {at}"),
            Err(message) if (8..16).contains(&at) => assert!(message.contains("upgrade"), "{message}"),
            Err(message) => assert!(message.contains("g.pgl") && message.contains("prepared graph"), "{message}"),
        }
    }
}
