//! Matrix Market, DIMACS and METIS files give the graph that they declare, or a message that says why not.

use itertools::Itertools;
use pregolya::algorithms::{Components, Sssp};

use crate::reading::{assert_refused, gzip, outcome};
use crate::support::{Files, Sample};

#[test]
fn each_format_gives_what_the_same_edges_give_as_csv() {
    // Large enough for many pieces in each split.
    let mut sample = Sample::random(5, 60_000, 90_000);
    sample.ids = (1..=60_000).map(|id| id.to_string()).collect();
    let search = Sssp::from(["1"]);
    let expected = sample.write(0).run(&search);

    let lines = |tag: &str, edges: &[(usize, usize, f64)]| {
        edges.iter().map(|(source, target, weight)| format!("{tag}{} {} {weight}\n", source + 1, target + 1)).join("")
    };
    let (arcs, mut lists) = (sample.arcs(), vec![String::from(" 7"); 60_000]);
    arcs.iter().for_each(|&(source, target, weight)| lists[source] += &format!("\t{} {weight}", target + 1));
    let files = [
        (
            "g.mtx",
            format!(
                "%%MatrixMarket matrix coordinate real symmetric\n%\n60000 60000 90000\n{}",
                lines("", &sample.edges)
            ),
        ),
        ("g.gr", format!("c roads\np sp 60000 {}\nc arcs\n{}", arcs.len(), lines("a ", &arcs))),
        ("g.graph", format!("% mesh\n60000 90000 011\n{}\n\n", lists.join("\n% a remark\n"))),
    ];
    for (name, text) in files {
        let saved_on_windows = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
        for files in [
            Files::new(name, &text),
            Files::new(&format!("{name}.gz"), gzip(&text)),
            Files::new(name, saved_on_windows),
        ] {
            assert!(outcome(&files, &search).unwrap() == expected, "{}", files.edges.display());
        }
    }
}

#[test]
fn what_differs_from_the_declaration_is_refused() {
    const PATTERN: &str = "%%MatrixMarket matrix coordinate pattern general\n";
    let cases = [
        ("g.graph", "3 2\n2\n1 3\n".into(), ["g.graph", "lines for 2"]),
        ("g.graph", "3 2\n2\n1 3\n1\n".into(), ["g.graph", "both of its ends"]),
        ("g.graph", "2 1\n2\n1\n1\n".into(), ["g.graph:4", "have had their lines"]),
        ("g.graph", "2 1\n1\n0\n".into(), ["g.graph:3", "from 1 to 2"]),
        ("g.graph", "2 1 1\n2\n1 1\n".into(), ["g.graph:2", "missing"]),
        ("g.graph", "9999999999999 0\n\n".into(), ["g.graph", "cut short"]),
        ("g.gr", "p sp 2 1\na 1 2 3\na 2 1 3\n".into(), ["g.gr", "declares 1 edges, but has 2"]),
        ("g.gr", "p sp 2 1\ne 1 2\n".into(), ["g.gr:2", "an arc"]),
        ("g.col", "c x\np edge 2 1\ne 1 2\n".into(), ["g.col:2", "shortest paths"]),
        ("g.gr", "c only this\n".into(), ["g.gr", "no line with the counts"]),
        ("g.txt", format!("{PATTERN}9999999999999 9999999999999 0\n"), ["g.txt", "past the limit"]),
        ("g.mtx", format!("{PATTERN}2 3 1\n1 1\n"), ["g.mtx", "--bipartite"]),
        ("g.mtx", format!("{PATTERN}2 2 1\n1 1 5\n"), ["g.mtx:3", "end of the line"]),
        ("g.mtx", "%%MatrixMarket matrix array real general\n1 1\n1\n".into(), ["g.mtx", "coordinate"]),
    ];
    for (name, text, mentions) in cases {
        assert_refused(&Files::new(name, String::as_str(&text)), &Components::default(), &mentions);
    }
    assert_refused(&Files::new("g.graph", "2 1 1\n2 5\n1 6\n"), &Sssp::from(["1"]), &["one weight"]);
    let unweighted = Files::new("g.mtx", format!("{PATTERN}2 2 1\n1 2\n"));
    assert_refused(&unweighted, &Sssp::from(["1"]), &["pattern matrix has none"]);
}
