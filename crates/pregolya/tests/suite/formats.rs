//! Every format gives the same graph, however it is cut into files, groups and ranges; and no damage makes a reader panic.

use std::fs;

use itertools::Itertools;
use pregolya::algorithms::{Components, Sssp};
use pregolya::{Cell, Engine, Format, Table, Unlisted};

use crate::reading::{assert_refused, gzip, outcome};
use crate::support::{Cut, Files, Sample};

const WRITTEN: [&str; 8] = ["csv", "tsv", "jsonl", "parquet", "arrow", "csv.gz", "tsv.zst", "jsonl.zst"];

/// Some of a sample's edges as pregolya writes them.
fn written(sample: &Sample, edges: &[(usize, usize, f64)], extension: &str) -> Vec<u8> {
    let id = |vertex: usize| match sample.ids[vertex].parse::<i128>() {
        Ok(number) if number.to_string() == sample.ids[vertex] => Cell::Integer(number),
        _ => Cell::Text(sample.ids[vertex].clone().into()),
    };
    let rows = edges.iter().map(|&(source, target, weight)| vec![id(source), id(target), Cell::Float(weight)]);
    let table = Table::of_rows(["src", "dst", "weight"].map(String::from).into(), rows.collect());
    let file = Files::new(&format!("e.{extension}"), "");
    pregolya::save(&table, &file.edges).unwrap();
    fs::read(&file.edges).unwrap()
}

fn folder(parts: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>) -> Files {
    let mut files = Files::new("_SUCCESS", "");
    files.edges.pop();
    for (name, content) in parts {
        let path = files.edges.join(name.as_ref());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    files
}

fn components(files: &Files) -> String {
    outcome(files, &Components::default()).unwrap().lines().skip(1).join(" ")
}

#[test]
fn what_is_written_reads_back_as_the_same_graph_from_a_file_or_from_parts() {
    for seed in 0..10 {
        let (mut sample, mut random) = (Sample::random(seed, 300, 2000), fastrand::Rng::with_seed(seed));
        if seed == 9 {
            let odd = [" lead", "trail\t", "#hash", "\u{feff}mark", "=1+1", "\"", "a\r\nb", "\\", "null", "007", "😀"];
            sample.ids.iter_mut().zip(odd).for_each(|(id, odd)| *id = odd.into());
        }
        let search = Sssp::from([&sample.ids[sample.edges[0].0]]);
        let expected = Files::new("e.csv", written(&sample, &sample.edges, "csv")).run(&search);
        let ids: Vec<String> =
            csv::Reader::from_reader(expected.as_bytes()).records().map(|row| row.unwrap()[0].into()).collect();
        let ends = sample.edges.iter().flat_map(|edge| [edge.0, edge.1]).map(|end| &sample.ids[end]);
        assert!(ids.iter().sorted().eq(ends.sorted().dedup()), "seed {seed}");
        for extension in WRITTEN {
            let cuts = (0..5).map(|_| random.usize(..2000)).chain([0, 0, 2000]).sorted().tuple_windows();
            let parts = cuts.enumerate().map(|(part, (start, end))| {
                (format!("part-{part}.{extension}"), written(&sample, &sample.edges[start..end], extension))
            });
            for files in
                [folder(parts), Files::new(&format!("e.{extension}"), written(&sample, &sample.edges, extension))]
            {
                let result = files.try_run(&search, Cut::Contiguous(random.usize(1..40)), Engine::default());
                assert!(result.unwrap() == expected, "seed {seed}: {}", files.edges.display());
            }
        }
    }
}

#[test]
fn a_table_of_several_batches_has_the_same_bytes_on_any_cut() {
    let files = Sample::random(1, 140_000, 100_000).write(0);
    let expected = files.run(&Components::default());
    for extension in ["parquet", "arrow", "jsonl.zst"] {
        let [alone, cut] = [1, 3].map(|partitions| {
            let mut graph = files.load(Cut::Contiguous(partitions), pregolya::Needs::NONE).unwrap();
            let out = Files::new(&format!("out.{extension}"), "");
            pregolya::save(
                &pregolya::run(&Components::default(), &mut Engine::default(), &mut graph).unwrap(),
                &out.edges,
            )
            .unwrap();
            out
        });
        assert!(fs::read(&alone.edges).unwrap() == fs::read(&cut.edges).unwrap(), "{extension}");
        // Each vertex has an edge to its label, so the components are the same again.
        assert!(outcome(&cut, &Components::default()).unwrap() == expected, "{extension}");
    }
}

#[test]
fn json_is_read_however_it_is_spaced_ordered_and_escaped() {
    let lines = "\u{feff}{\"src\": 1, \"x\": [1, {\"dst\": \"}\"}], \"dst\": \"2\"}\r\n\n {\"cost\":15e-1,\"d\\u0073t\":10,\"src\":2,\"y\":NaN} ";
    assert_eq!(components(&Files::new("e.json", lines)), "1,1 2,1 10,1");
    let giraph = Files::new("g", "[1, {\"a\": 1}, [[2, 1.5], [\"x\", 4]]]\n[7,0,[]]\n[2,0,[[\"x\",2]]]");
    assert_refused(&giraph, &Components::default(), &["--format giraph-json"]);
    let giraph = giraph.with(|options| options.format = Some(Format::GiraphJson));
    assert_eq!(outcome(&giraph, &Sssp::from(["1"])).unwrap(), "id,distance\n1,0.0\n2,1.5\n7,\nx,3.5\n");
    let floats = Files::new("e.jsonl", "{\"src\":1,\"dst\":2.0}\n").with(|options| options.drop_bad_rows = true);
    assert_refused(&floats, &Components::default(), &["e.jsonl:1:", "cast its column"]);
    for (second, mention) in [
        ("{\"src\":1}", "id is empty"),
        ("{\"src\":1,\"dst\":2.5}", "integer or a string"),
        ("{\"src\":1,\"dst\":\"2}", "JSON value"),
        ("{\"src\":1,\"dst\":[2,\n3]}", "JSON value"),
        ("{\"src\":1,\"dst\":2}{\"src\":2,\"dst\":3}", "end of the line"),
    ] {
        let files = Files::new("e.jsonl", format!("{{\"src\":1,\"dst\":2}}\n{second}\n"));
        assert_refused(&files, &Components::default(), &["e.jsonl:2:", mention, "--drop-bad-rows"]);
    }
    assert_refused(&Files::new("e.json", "[{\"src\":1,\"dst\":2}]"), &Components::default(), &["JSON Lines"]);
    assert_refused(&Files::new("e.jsonl", "{\"src\":\"a\\u0000\",\"dst\":2}"), &Components::default(), &["zero byte"]);
}

#[test]
fn the_parts_of_a_folder_are_one_table_or_are_refused() {
    let parts = [("day=1/a.csv", "p,q\nx,y\n"), ("day=2/b.csv", "p,q\ny,z\n"), ("c.csv", ""), (".a.csv.crc", "\0")];
    let mut files = folder(parts);
    assert_eq!(components(&files), "x,x y,x z,x");
    files.edges.push("day=*/*.csv");
    assert_eq!(components(&files), "x,x y,x z,x");
    files.edges.set_extension("tsv");
    assert_refused(&files, &Components::default(), &["no file matches"]);
    assert_eq!(components(&folder([("a.csv", "x,y\ny,z\n".into()), ("b.csv.gz", gzip("z,x\n"))])), "x,x y,x z,x");
    let headless = folder([("a.csv", "x,y\ny,z\n"), ("b.csv", "z,x\nx,z\n")]);
    assert_eq!(headless.load(Cut::Contiguous(2), pregolya::Needs::NONE).unwrap().facts().edges, 4);
    let mut in_delta = folder([("a.csv", "1,2\n"), ("_delta_log/0.json", "{}")]);
    in_delta.edges.push("*.csv");
    assert_refused(&in_delta, &Components::default(), &["Delta"]);
    for (parts, mention) in [
        ([("a.csv", "user,friend\nann,bob\n"), ("b.csv", "bob,cy\n")], "--header"),
        ([("a.csv", "1,2\n"), ("a.csv.gz", "?")], "read twice"),
        ([("a.x", "% sym unweighted\n1 2\n"), ("b.x", "% asym unweighted\n3 4\n")], "undirected"),
        ([("a.csv", "src,dst\nx,y\n"), ("b.csv", "y,z\n")], "b.csv"),
        ([("a.csv", "1,2\n"), ("b.csv", "dst,src\n2,3\n")], "same header"),
        ([("a.csv", "1,2\n"), ("b.csv", "2,3\n4\n")], "b.csv:2"),
        ([("g.e", "1 2\n"), ("g.v", "1\n2\n")], "different kinds"),
        ([("a.gr", "p sp 1 0\n"), ("b.gr", "p sp 1 0\n")], "name one"),
        ([("a.csv", "1,2\n"), ("_delta_log/0.json", "{}")], "Delta"),
    ] {
        assert_refused(&folder(parts), &Components::default(), &[mention]);
    }
    let unfinished = folder([("a.csv", "1,2\n"), ("_temporary/0/b.csv", "2,3\n")]);
    fs::remove_file(unfinished.edges.join("_SUCCESS")).unwrap();
    assert_refused(&unfinished, &Components::default(), &["not finished"]);
}

#[test]
fn ids_of_several_columns_or_of_two_sides_are_kept_apart() {
    for (name, content) in [
        ("e.csv", "a,b,c,d\nx|,y,x,|y\nx,1,y,1\n"),
        ("e.jsonl", "{\"a\":\"x|\",\"b\":\"y\",\"c\":\"x\",\"d\":\"|y\"}\n{\"a\":\"x\",\"b\":1,\"c\":\"y\",\"d\":1}"),
    ] {
        let files = Files::new(name, content)
            .with(|options| (options.src, options.dst) = (Some("a,b".into()), Some("3,d".into())));
        assert_eq!(components(&files), r"x\||y,x\||y x|1,x|1 x|\|y,x\||y y|1,x|1");
    }
    let matrix = "%%MatrixMarket matrix coordinate pattern general\n2 3 3\n1 2\n2 1\n2 3\n";
    for (name, content) in
        [("e.csv", "1,2\n2,1\n2,3\n"), ("out.x", "% bip unweighted\n1 2\n2 1\n2 3\n"), ("m.mtx", matrix)]
    {
        let files = Files::new(name, content).with(|options| options.bipartite = true);
        assert_eq!(components(&files), "left:1,left:1 left:2,left:2 right:1,left:2 right:2,left:1 right:3,left:2");
    }
}

#[test]
fn bad_rows_and_unlisted_endpoints_are_mended_only_on_request() {
    let files = Files::new("e.csv", "src,dst,cost\n1,2,1\n,3,1\n2,3\n2,3,-1\n2,9,1\n9,4,1\n")
        .with_vertices("v.csv", "id\n1\n2\n3\n4\n2\n");
    let search = Sssp::from(["1"]);
    assert_refused(&files, &search, &["e.csv:3", "--drop-bad-rows"]);
    let files = files.with(|options| options.drop_bad_rows = true);
    assert_refused(&files, &search, &["\"9\"", "--unlisted add"]);
    let files = files.with(|options| options.unlisted = Some(Unlisted::Add));
    assert_eq!(outcome(&files, &search).unwrap(), "id,distance\n1,0.0\n2,1.0\n3,\n4,3.0\n9,2.0\n");
    let files = files.with(|options| options.unlisted = Some(Unlisted::Drop));
    assert_eq!(outcome(&files, &search).unwrap(), "id,distance\n1,0.0\n2,1.0\n3,\n4,\n");
}

#[test]
fn what_only_a_late_row_shows_is_refused_too() {
    let types = format!("Source,Target,Type\n{}3,4,Directed\n", "1,2,Undirected\n".repeat(600));
    assert_refused(&Files::new("e.csv", types), &Components::default(), &["e.csv:602", "--undirected"]);
    let marks = format!("src;dst;cost\n{}1;2;1,5\n1;2;1.200\n", "1;2;3\n".repeat(600));
    assert_refused(&Files::new("e.csv", marks), &Sssp::from(["1"]), &["thousands"]);
    let named_id = Files::new("e.csv", "src,dst\nann,ID\n").with_vertices("v.csv", "name\nann\nID\n");
    assert_eq!(components(&named_id.with(|options| options.vertices_header = true)), "ID,ID ann,ID");
}

#[test]
fn what_r_pandas_and_networkx_write_is_read_or_refused() {
    for (name, text, mention) in [
        ("e.txt", "from to\n1 10 20\n2 20 30\n", "e.txt:2: expected 2 fields"),
        ("e.txt", "protein1 protein2 score\nA B 100\nB C 200\n", "--header"),
        ("e.csv", "edge_id,u,v\n0,10,20\n", "number the rows"),
        ("e.csv", "from,to\n1,100000\n1e+05,2\n", "1e+05"),
        ("e.tsv", "% bip unweighted\n1\t1\n", "--bipartite"),
    ] {
        assert_refused(&Files::new(name, text), &Components::default(), &[mention]);
    }
    let words = || Files::new("e.csv", "word1,word2\nwent,back\nfrom,to\n");
    assert_refused(&words().with(|options| options.header = true), &Components::default(), &["e.csv:3", "--src"]);
    let named = words().with(|options| (options.src, options.dst) = (Some("word1".into()), Some("word2".into())));
    assert_eq!(components(&named), "back,back from,from to,from went,back");
    for (name, text) in [
        ("e.csv", ",Unnamed: 0,u,v\n0,0,1,2\n"),
        ("e.edgelist", "1 2 {'weight': 1, 'c': 2}\n"),
        ("e.txt", "%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 5\n"),
    ] {
        assert_eq!(components(&Files::new(name, text)), "1,1 2,1", "{text}");
    }
}

/// `FUZZ_ROUNDS` makes it go on for longer, and `SEED` with other damage.
#[test]
fn no_damage_makes_a_reader_panic_or_read_differently_on_another_cut() {
    let setting = |name: &str, usual: u64| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (mut random, sample) =
        (fastrand::Rng::with_seed(setting("SEED", 8)), Sample::numbered(5, [(1, 2), (2, 3), (4, 1)], false));
    let mut clean =
        WRITTEN.map(|extension| (format!("e.{extension}"), written(&sample, &sample.edges, extension))).to_vec();
    let texts = [
        ("e.giraph", "[1,0.5,[[2,1],[\"a\\n\",3e0]]]\n[2,{},[]]\n"),
        (
            "e.jsonl",
            "{\"src\":1,\"n\":[null,{}],\"dst\":\"a\\u00e9\",\"cost\":2}\n{\"dst\": 1, \"src\": 2, \"cost\": 0.5}\n",
        ),
        ("e.mtx", "%%MatrixMarket matrix coordinate real symmetric\n% c\n3 3 2\n2 1 1.5\n3 2 2\n"),
        ("e.graph", "% c\n3 2 011\n7 2 1\n7 1 1 3 2\n7 2 2\n"),
        ("e.gr", "c x\np sp 3 2\na 1 2 1\na 2 3 2\n"),
        ("out.e", "% sym weighted\n% 2 3 3\n1 2 1.5\n2 3 2 99\n"),
        ("e.txt", "# c\nfrom\tto\tcost\n1\t2\t1.5\n2\t30\t2\n"),
        ("e.csv", "Title\n\n;src;dst;weight\n0;1;\"a\n\"\"b\";1,5\n1;2;1;2\n"),
    ];
    clean.extend(texts.map(|(name, text)| (name.to_owned(), text.into())));
    let (rounds, mut accepted) = (setting("FUZZ_ROUNDS", 3000), 0);
    for round in 0..rounds {
        let (name, mut bytes) = random.choice(&clean).unwrap().clone();
        for _ in 0..random.usize(1..5) {
            let (at, other) = (random.usize(..bytes.len()), random.usize(..bytes.len()));
            let byte =
                if random.bool() { random.u8(..) } else { *random.choice(b"\"\n\r\t ,;:[]{}\\#%09-.e\xff\0").unwrap() };
            match random.u8(..8) {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, byte),
                2 => drop(bytes.splice(at..at, bytes[other..bytes.len().min(other + 12)].to_vec())),
                3 if bytes.len() > 1 => drop(bytes.remove(at)),
                _ => bytes[at] = byte,
            }
        }
        let files = Files::new(&name, &bytes).with(|options| {
            options.format = (name == "e.giraph").then_some(Format::GiraphJson);
            options.drop_bad_rows = round % 3 == 0;
        });
        let read =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| outcome(&files, &Sssp::from(["1"])).is_ok()));
        accepted += u64::from(read.unwrap_or_else(|_| panic!("{name}, round {round}: b\"{}\"", bytes.escape_ascii())));
    }
    assert!((rounds / 20..rounds / 2).contains(&accepted), "{accepted} accepted");
}
