//! Files as people save them give the clean file's result, or a message that names the place and the cause.

use std::io::Write;

use pregolya::algorithms::{Components, Sssp};
use pregolya::{Algorithm, Engine, Format};

use crate::support::{Cut, Files, Sample, on_threads};

const DISTANCES: &str = "id,distance\n1,0.0\n2,1.5\n10,3.5\n";

fn from_one() -> Sssp {
    Sssp::from(["1"])
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// The result or the message, which must be the same for every cut.
pub fn outcome(files: &Files, algorithm: &impl Algorithm) -> Result<String, String> {
    let run = |partitions| {
        files.try_run(algorithm, Cut::Contiguous(partitions), Engine::default()).map_err(|error| error.to_string())
    };
    let first = run(1);
    assert!(run(5) == first, "another outcome on 5 partitions than {first:?}");
    first
}

#[track_caller]
pub fn assert_refused(files: &Files, algorithm: &impl Algorithm, mentions: &[&str]) {
    let message = outcome(files, algorithm).expect_err(&format!("accepted an input that should mention {mentions:?}"));
    assert!(mentions.iter().all(|word| message.contains(word)), "{message:?} lacks one of {mentions:?}");
}

#[test]
fn every_way_of_saving_gives_the_same_result() {
    let ways = [
        ("e.csv", "1,2,1.5\n2,10,2"),
        ("e.CSV", "\u{feff}Weight,TO,From\r\n1.5,2,1\r\n\r\n,,\r\n2,10,2\r\n"),
        ("e.csv", "src,dst,cost\r\r\n1,2,15e-1\r\r\n2,10,+2.\r\r\n"),
        ("e.csv", "\"src\";\"dst\";\"weight\"\n\"1\";\"2\";\"1,5\"\n2;10;2\n"),
        ("e.csv", "1;2;1,5\n2;10;2,0\n"),
        ("e.csv", "sep=|\nsrc|dst|length\n1|2|1.5\n2|10|2\n"),
        ("e.csv", "Roads, as of May\n\nsrc,dst,weight\n1,2,1.5\n2,10,2\n"),
        ("e.csv", "Roads,,\n,,\na,b,weight\n1,2,1.5\n2,10,2\n"),
        ("e.csv", "# made by a script\n1,2,1.5\n2,10,2\n"),
        ("e.csv", ",a,b,weight\n0,1,2,1.5\n1,2,10,2\n"),
        ("e.csv", "name_l,name_r,unique_id_l,unique_id_r,weight\nx,y,1,2,1.5\n\"y\nz\",w,2,10,2\n"),
        ("e.tsv", "source\ttarget\tnote\tdistance\n1\t2\t\t1.5\n 2 \t10\ta, b\t2\n"),
        ("edges", "src, dst, weight\n1, 2, 1.5\n2, 10, 2\n"),
        ("e.txt", "# a comment\n% another\n\n  1   2 1.5 \n# one more, further down\n2\t10 2\n"),
        ("e.txt", "1\t2\t1.5\n2 10 2\n"),
        ("e.txt", "from\tto\tcost\tnote\n1\t2\t1.5\t\n2\t\t10\t2\tx\n"),
        ("e.txt", "Roads of May 2024\nfrom to cost\n1 2 1.5\n2 10 2\n"),
        ("edges", "from;to;cost\n1;2;1,5\n2;10;2\n"),
        ("e.csv", "Source,Target,Type,Weight\n2,1,Undirected,1.5\n10,2,Undirected,2\n"),
        ("e.txt", "SRC DST WEIGHT\n1 2 1.5\n2 10 2\n"),
        ("out.roads", "% asym posweighted\n% 2 3 3\n1 2 1.5 1700000000\n2 10 2\n"),
    ];
    for (name, content) in ways {
        assert_eq!(outcome(&Files::new(name, content), &from_one()).as_deref(), Ok(DISTANCES), "{content:?}");
        let compressed = Files::new(&format!("{name}.gz"), gzip(content));
        assert_eq!(outcome(&compressed, &from_one()).as_deref(), Ok(DISTANCES), "{content:?} in gzip");
    }
}

#[test]
fn options_override_what_the_file_says() {
    let files = Files::new("e.txt", "x:1.5:2:1\ny:2:10:2\n").with(|options| {
        (options.separator, options.src, options.dst, options.weight) =
            (Some(b':'), Some("4".into()), Some("3".into()), Some("2".into()));
    });
    assert_eq!(outcome(&files, &from_one()).as_deref(), Ok(DISTANCES));
    let files = Files::new("e.graph", "0,1,2\n1,2,1.5\n2,10,2\n").with(|options| {
        (options.format, options.header, options.weight) = (Some(Format::Csv), true, Some("2".into()));
    });
    assert_eq!(outcome(&files, &from_one()).as_deref(), Ok(DISTANCES));
}

#[test]
fn a_first_row_of_text_is_data_when_its_ids_occur_again() {
    let files = Files::new("e.csv", "a,b\nb,c\nc,a\nd,d\n").with_vertices("v.csv", "c\nb\na\nd\ne\n");
    assert_eq!(outcome(&files, &Components::default()).unwrap(), "id,component\na,a\nb,a\nc,a\nd,d\ne,e\n");
    let tabs = Files::new("e.txt", "New York\tSan Jose\n");
    assert_eq!(outcome(&tabs, &Components::default()).unwrap(), "id,component\nNew York,New York\nSan Jose,New York\n");
}

#[test]
fn what_is_wrong_or_ambiguous_is_refused_with_its_place() {
    let numbers_below_words = format!("node1 node2\n{}", "1 2\n".repeat(30));
    let long_id = format!("1 2\n3 {}\n", "x".repeat(70_000));
    let refusals: &[(&str, &[u8], &[&str])] = &[
        ("e.csv", b"1,2\n3,4,5\n", &["e.csv:2:", "expected 2 fields, found 3"]),
        ("e.txt", b"1\t2\t7\n1\t\t5\n", &["e.txt:2:", "id is empty"]),
        ("e.csv", b"src,dst\n1,2\n\"3,4\n5,6\n", &["e.csv:3:", "never closed"]),
        ("e.csv", b"src,dst\n\"a\nb\",c\n\"d\"e,f\n", &["e.csv:4:", "closing quote"]),
        ("e.csv", b"src,dst\n1,2\n\xef\xbb\xbfsrc,dst\n3,4\n", &["e.csv:3:", "comes again"]),
        ("e.csv", b"src,dst\na,b\ncaf\xe9,b\n", &["e.csv:3:", "UTF-8"]),
        ("e.csv", b"\xff\xfe1\0,\x002\0\n\0", &["e.csv", "UTF-8"]),
        ("e.csv", b"src,dst\r1,2\r3,4\r", &["e.csv:1:", "carriage return"]),
        ("e.txt", b"# note\r1 2\r3 4\r", &["e.txt:1:", "carriage return"]),
        ("e.csv", b"src,dst\n1,2\nsrc,dst\n", &["e.csv:3:", "comes again"]),
        ("e.csv", b"id,source_id,target_id\n1,10,20\n", &["\"source_id\"", "--src"]),
        ("e.csv", b"Report,2024\nfrom,to\na,b\n", &["e.csv:2:", "--src and --dst"]),
        ("e.csv", b"alice,bob,NA\nbob,carol,2\n", &["--header"]),
        ("e.csv", b"1 2\n2 3\n", &["--format text"]),
        ("e.txt", b"FromNodeId\tToNodeId\n1\t2\n", &["--header"]),
        ("e.txt", b"\"a\"\t\"b\"\n", &["--format csv"]),
        ("e.txt", b"New York;Boston\n", &["--format csv"]),
        ("e.txt", b"a b\nNew York Boston\n", &["e.txt:2:", "found 3"]),
        ("e.txt", b"a -> b\n", &["--dst 3"]),
        ("e.csv", b"0,1\n5,6\n", &["--header", "--no-header"]),
        ("e.csv", b"1,2,note\n3,4,5\n", &["--header", "--no-header"]),
        ("e.txt", numbers_below_words.as_bytes(), &["--header", "--no-header"]),
        ("e.csv", b"source,page\n1,2\n", &["\"source\"", "--dst"]),
        ("e.csv", b"src,from,dst\n1,2,3\n", &["\"src\"", "\"from\"", "--src"]),
        ("e.csv", b"a_l,a_r,b_l,b_r\n1,2,3,4\n", &["--src", "--dst"]),
        ("e.csv", b"a|1,b|2\nb|2,a|1\n", &["--separator"]),
        ("e.txt", b"1, 2\n2, 3\n", &["e.txt:1:", "--format csv"]),
        ("e.txt", b"a b\n\"New York\" c\n", &["e.txt:2:", "--format csv"]),
        ("e.txt", long_id.as_bytes(), &["e.txt:2:", "65536 bytes"]),
        ("e.txt", b"1 2\n10 2.00\n", &["\"2\"", "\"2.00\""]),
        ("e.graphml", b"<graphml>", &["GraphML"]),
    ];
    for (name, content, mentions) in refusals {
        assert_refused(&Files::new(name, content), &Components::default(), mentions);
    }
    let whole = gzip(&"1 2\n".repeat(100));
    for len in 0..whole.len() {
        assert_refused(&Files::new("e.txt.gz", &whole[..len]), &Components::default(), &["e.txt.gz", "gzip"]);
    }
    for weight in ["", "-1", "NaN", "inf", "1e999", "1.5 km"] {
        assert_refused(
            &Files::new("e.csv", format!("src,dst,cost\n1,2,1\n2,3,{weight}\n")),
            &from_one(),
            &["e.csv:3:", "weight"],
        );
    }
    assert_refused(&Files::new("e.txt", "1\t2\t5\n2\t3\t1 200\n"), &from_one(), &["e.txt:2:", "thousands"]);
    assert_refused(&Files::new("e.csv", "1;2;1.234\n2;3;2,5\n"), &from_one(), &["e.csv:1:", "thousands"]);
    assert_refused(&Files::new("e.txt", "1 2 3 4\n"), &from_one(), &["--weight"]);
    let repeated = Files::new("e.txt", "1 2\n").with_vertices("v.txt", "2\n1\n3\n4\n5\n6\n2\n");
    assert_refused(&repeated, &Components::default(), &["\"2\"", "more than once"]);
}

#[test]
fn the_first_of_several_bad_lines_is_named_wherever_the_pieces_are_cut() {
    let rows = |count: usize| (0..count).map(|row| format!("{row} {}\n", row + 1)).collect::<String>();
    let content = format!("# comment\n{}7\n{}8\n", rows(123_456), rows(50_000));
    for files in [Files::new("e.txt", &content), Files::new("e.txt.gz", gzip(&content))] {
        on_threads(4, || assert_refused(&files, &Components::default(), &[":123458:", "\"7\""]));
    }
}

#[test]
fn rows_longer_than_a_piece_are_read_and_those_past_the_limit_are_refused() {
    let with_note = |bytes: usize| format!("src,dst,weight,note\n1,2,1.5,{}\n2,10,2,y\n", "x".repeat(bytes));
    for (name, pack) in [("e.csv", (|text| text.into()) as fn(&str) -> Vec<u8>), ("e.csv.gz", gzip)] {
        assert_eq!(outcome(&Files::new(name, pack(&with_note(1 << 20))), &from_one()).as_deref(), Ok(DISTANCES));
        assert_refused(&Files::new(name, pack(&with_note(17 << 20))), &from_one(), &[":2:", "16 MiB"]);
    }
}

#[test]
fn line_ends_within_quotes_survive_any_cut_of_a_large_file() {
    let sample = Sample::random(4, 5000, 30_000);
    assert_eq!(sample.column(&outcome(&sample.write(0), &Components::default()).unwrap()).len(), 5000);
}

#[test]
fn damaged_files_never_panic_and_read_the_same_on_any_cut() {
    let mut random = fastrand::Rng::with_seed(7);
    let clean =
        ["src,dst,weight\n1,2,1.5\n\"2\",a b,2\n3,1,7\n", "# c\n1 2 1.5\n2\t30 2\n30 1 4\n", "1;2;1,5\n2;3;4\n"];
    let mut accepted = 0;
    for round in 0..1500 {
        let mut bytes = clean[round % 3].as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let (at, byte) = (random.usize(..bytes.len()), *random.choice(b"\"\n\r\t ,;|#%0-.e\xff\0").unwrap());
            if random.bool() { bytes.insert(at, byte) } else { bytes[at] = byte }
        }
        accepted +=
            usize::from(outcome(&Files::new(["e.csv", "e.txt", "e"][round / 3 % 3], bytes), &from_one()).is_ok());
    }
    assert!((50..1450).contains(&accepted), "{accepted} accepted");
}
