//! Tests of the real command: its output, its messages and its exit status.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

fn pregolya(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pregolya"));
    command.current_dir(folder);
    command
}

fn run(folder: &TempDir, arguments: &str) -> Output {
    pregolya(folder.path()).args(arguments.split(' ')).output().unwrap()
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, content)| fs::write(folder.path().join(name), content).unwrap());
    folder
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

#[test]
fn every_case_gets_its_answer_or_its_refusal() {
    let cases: Vec<_> = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap().collect();
    assert!(cases.len() > 20);
    for folder in cases.into_iter().map(|entry| entry.unwrap().path()) {
        let case: Value = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
        let strings = |list: &Value| {
            Vec::<String>::from_iter(list.as_array().unwrap().iter().map(|word| word.as_str().unwrap().into()))
        };
        let output = pregolya(&folder).args(strings(&case["args"])).output().unwrap();
        let (expect, about) = (&case["expect"], format!("{}: {}", folder.display(), text(&output.stderr)));
        let Some(values) = expect["values"].as_object() else {
            assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "{about}");
            assert!(
                strings(&expect["error_mentions"]).iter().all(|word| text(&output.stderr).contains(word)),
                "{about}"
            );
            continue;
        };
        assert!(output.status.success(), "{about}");
        let rows: Vec<_> = csv::Reader::from_reader(&output.stdout[..]).into_records().map(Result::unwrap).collect();
        assert_eq!(rows.len(), values.len(), "{about}");
        for row in rows {
            let right = match &values[&row[0]] {
                Value::Number(number) => (row[1].parse::<f64>().unwrap() - number.as_f64().unwrap()).abs() <= 1e-6,
                other => row[1] == *other.as_str().unwrap_or(""),
            };
            assert!(right, "{about} {row:?}");
        }
    }
}

#[test]
fn the_readme_sample_ranks_vertex_first() {
    let output = pregolya(concat!(env!("CARGO_MANIFEST_DIR"), "/../..").as_ref())
        .args(["pagerank", "samples/glossary.csv"])
        .output();
    let rows = text(&output.as_ref().unwrap().stdout).lines().skip(1).map(|row| row.split_once(',').unwrap());
    assert_eq!(rows.max_by(|a, b| a.1.parse::<f64>().unwrap().total_cmp(&b.1.parse().unwrap())).unwrap().0, "vertex");
}

#[test]
fn a_run_writes_its_result_and_statistics_and_says_what_it_read() {
    let folder = folder_with(&[("e.txt", "1 -2\n-2 3\n")]);
    let output =
        run(&folder, "bfs e.txt --source -2 --undirected --partitions 2 --threads 3 -o out.tsv --stats s.json");
    assert_eq!(
        text(&output.stderr),
        "read e.txt (text, column 1 to column 2): undirected, 3 vertices with integer ids, 2 edges\ncut into 2 by contiguous-eb+source\n"
    );
    assert_eq!(read(&folder, "out.tsv"), "id\tdistance\n-2\t0\n1\t1\n3\t1\n");
    let stats: Value = serde_json::from_str(&read(&folder, "s.json")).unwrap();
    assert_eq!(["vertices", "edges", "threads", "partitions"].map(|name| stats[name].as_u64().unwrap()), [3, 2, 3, 2]);
    assert!(stats["bytes_sent"].as_u64().unwrap() > 0 && stats["seconds"]["compute"].is_f64());
}

#[test]
fn a_failed_run_leaves_every_file_as_it_was() {
    let files = [("bad.csv", "1,2\n3\n"), ("e.csv", "1,2\n"), ("out.csv", "precious")];
    let failures = [
        ("components bad.csv -o out.csv", "bad.csv:2"),
        ("components absent.csv -o out.csv", "absent.csv"),
        ("bfs e.csv --source 9 -o out.csv --stats s.json", "\"9\""),
        ("components e.csv -o ./e.csv", "destroy"),
        ("components e.csv -o out.csv --stats out.csv", "destroy"),
        ("components e.csv -o out.csv --stats nowhere/s.json", "nowhere/s.json"),
        ("components e.csv -o out.csv --stats /dev/full", "/dev/full"),
        ("components e.csv -o out.xlsx", ".csv"),
        ("pagerank e.csv -o out.csv --damping 1", "--damping"),
        ("pagerank e.csv -o out.csv --tolerance 0", "--tolerance"),
        ("pagerank e.csv -o out.csv --partitions 2 --policy metis", "restream"),
        ("partition e.csv -o out.csv --partitions 2 --imbalance -1", "--imbalance"),
        ("partition e.csv -o out.csv --partitions 2 --assignment bad.csv", "bad.csv:1"),
        ("prepare bad.csv -o g.pgl", "bad.csv:2"),
        ("prepare e.csv -o out.csv", ".pgl"),
        ("partition e.csv --partitions 2 --edges-out -", "only one output"),
        ("components e.csv --assignment /dev/null", "0 lines"),
        ("pagerank e.csv -o out.csv --threads 0", "--threads"),
        ("pagerank e.csv -o out.csv --partitions 0", "--partitions"),
    ];
    for (arguments, mention) in failures {
        let folder = folder_with(&files);
        let output = run(&folder, arguments);
        assert_eq!(output.status.code(), Some(1), "{arguments}");
        assert!(text(&output.stderr).contains(mention), "{arguments}: {}", text(&output.stderr));
        assert!(files.iter().all(|(name, content)| read(&folder, name) == *content), "{arguments}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), files.len(), "{arguments}");
    }
}

#[test]
fn a_replaced_result_keeps_its_permissions_and_its_link() {
    let folder = folder_with(&[("e.csv", "1,2\n"), ("real.csv", "old")]);
    let real = folder.path().join("real.csv");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    std::os::unix::fs::symlink("real.csv", folder.path().join("link.csv")).unwrap();
    assert!(run(&folder, "components e.csv -o link.csv").status.success());
    assert_eq!(read(&folder, "real.csv"), "id,component\n1,1\n2,1\n");
    assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_file_behind_standard_output_is_added_to_and_not_replaced() {
    let folder = folder_with(&[("e.csv", "1,2\n"), ("log", "before\n")]);
    for name in ["/dev/stdout", "-"] {
        let log = fs::File::options().append(true).open(folder.path().join("log")).unwrap();
        assert!(
            pregolya(folder.path()).args(["components", "e.csv", "-o", name]).stdout(log).status().unwrap().success()
        );
    }
    assert_eq!(read(&folder, "log"), format!("before\n{}", "id,component\n1,1\n2,1\n".repeat(2)));
}

#[test]
fn what_the_shell_writes_next_comes_after_the_result() {
    let folder = folder_with(&[("e.csv", "1,2\n")]);
    let mut log = fs::File::create(folder.path().join("log")).unwrap();
    pregolya(folder.path()).args(["components", "e.csv"]).stdout(log.try_clone().unwrap()).status().unwrap();
    log.write_all(b"after\n").unwrap();
    assert_eq!(read(&folder, "log"), "id,component\n1,1\n2,1\nafter\n");
}

#[test]
fn no_option_is_dropped_without_a_word() {
    let folder = folder_with(&[("e.csv", "1,2,5\n2,3,5\n")]);
    assert_eq!(text(&run(&folder, "bfs e.csv --source 1 --target 3 --top 1").stdout), "id,distance\n3,2\n");
    for (command, succeeds, message) in [
        ("components e.csv --sizes --top 1", false, "no place for: size, edges"),
        ("kcore e.csv --top 1 -o out/", false, "not a folder"),
        ("kcore e.csv --top 1 -o out/ --workers 2", false, "not a folder"),
        ("betweenness e.csv --weight 3", true, "--weight has no effect"),
    ] {
        let output = run(&folder, command);
        assert!(output.status.success() == succeeds && text(&output.stderr).contains(message), "{output:?}");
    }
}

#[test]
fn leiden_keeps_edges_that_are_far_lighter_than_the_heaviest() {
    let folder = folder_with(&[("e.csv", "1,2,1e18\n3,4,1\n")]);
    assert_eq!(text(&run(&folder, "leiden e.csv --weight 3").stdout), "id,community\n1,1\n2,1\n3,3\n4,3\n");
}

#[test]
fn a_cut_is_written_measured_and_can_be_used_again() {
    let folder = folder_with(&[("e.csv", "src,dst\na,b\nb,c\nc,d\nc,a\n")]);
    let output = run(
        &folder,
        "partition e.csv --partitions 2 --policy contiguous --lines -o e.part.2 --edges-out cut.csv --stats s.json",
    );
    assert!(output.status.success(), "{}", text(&output.stderr));
    assert_eq!(read(&folder, "e.part.2"), "0\n0\n1\n1\n");
    let edges = "src,dst,partition,src_is_mirror,dst_is_mirror\na,b,0,false,false\nb,c,0,false,true\nc,a,1,false,true\nc,d,1,false,false\n";
    assert_eq!(read(&folder, "cut.csv"), edges);
    let stats: Value = serde_json::from_str(&read(&folder, "s.json")).unwrap();
    let measures = ["edge_cut", "replication_factor", "vertex_imbalance", "edge_imbalance"];
    assert_eq!(measures.map(|name| stats[name].as_f64().unwrap()), [0.5, 1.5, 1.0, 1.0]);

    let again = run(&folder, "partition e.csv --partitions 3 --assignment e.part.2 --policy file+cartesian");
    assert_eq!(text(&again.stdout), "id,partition\na,0\nb,0\nc,1\nd,1\n");
    assert!(text(&again.stderr).contains("prime"));
    assert_eq!(text(&run(&folder, "partition e.csv --partitions 4 --compare").stdout).lines().count(), 31);
}

#[test]
fn every_command_takes_a_prepared_graph() {
    let folder = folder_with(&[("e.csv", "src,dst,cost\na,b,1.5\nb,c,2\nd,c,1\n")]);
    assert!(run(&folder, "prepare e.csv --undirected -o g.pgl").status.success());
    for command in [
        "pagerank",
        "pagerank --weight cost",
        "sssp --source d",
        "sssp --source a --partitions 3",
        "components",
        "partition --partitions 2 --policy fec",
    ] {
        let (prepared, read) =
            (run(&folder, &format!("{command} g.pgl")), run(&folder, &format!("{command} e.csv --undirected")));
        assert!(prepared.status.success() && prepared.stdout == read.stdout, "{command}: {}", text(&prepared.stderr));
    }
    fs::write(folder.path().join("two.csv"), "src,dst,cost,weight\na,b,1,2\n").unwrap();
    let refusals = [
        ("components g.pgl --header", "read already"),
        ("sssp g.pgl --source a --weight length", "prepared with --weight \"cost\""),
        ("prepare two.csv -o h.pgl", "choose with --weight"),
    ];
    for (command, mention) in refusals {
        assert!(text(&run(&folder, command).stderr).contains(mention), "{command}");
    }
}

#[test]
fn edges_can_come_through_a_pipe() {
    let mut child =
        pregolya(".".as_ref()).args(["components", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"src,dst\nb,a\n").unwrap();
    assert_eq!(text(&child.wait_with_output().unwrap().stdout), "id,component\na,a\nb,a\n");
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let folder = folder_with(&[("\x1b[2J.txt", "1 2\n")]);
    let output = run(&folder, "components \x1b[2J.txt");
    assert!(output.status.success() && !output.stderr.contains(&0x1b), "{}", text(&output.stderr));
}
