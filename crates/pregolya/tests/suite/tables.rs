//! How values become the cells of a result.

use std::collections::BTreeMap;

use pregolya::{Needs, Ordinal, Plain, Table, Values, Wire};
use serde::{Deserialize, Serialize};

use crate::support::{Cut, Files, to_csv};

fn written<R: Wire + Default>(partitions: usize, row: fn(&u64) -> R) -> String {
    let graph = Files::new("e.csv", "src,dst\n\" a\",\"b,\"\"c\"\"\"\n")
        .load(Cut::Contiguous(partitions), Needs::NONE)
        .unwrap();
    let values = Values(graph.partitions().iter().map(|partition| partition.masters().iter().collect()).collect());
    to_csv(&Table::of_vertices::<Plain<R>>(&graph, values.map(row)).unwrap())
}

#[test]
fn a_struct_gives_a_column_for_each_field_and_ordinals_become_ids() {
    #[derive(Default, Serialize, Deserialize)]
    struct Row {
        other: Ordinal,
        share: Option<f32>,
        nested: BTreeMap<u8, Vec<Ordinal>>,
    }
    let row = |&own: &u64| Row {
        other: Ordinal(1 - own),
        share: (own == 0).then_some(0.1),
        nested: BTreeMap::from([(7, vec![Ordinal(0)])]),
    };
    let nested = r#""{""7"":["" a""]}""#;
    let expected =
        format!("id,other,share,nested\n\" a\",\"b,\"\"c\"\"\",0.1,{nested}\n\"b,\"\"c\"\"\",\" a\",,{nested}\n");
    assert_eq!(written(1, row), expected);
    assert_eq!(written(2, row), expected);
}

#[test]
fn values_without_field_names_get_plain_ones() {
    assert!(written(1, |&own| own).starts_with("id,value\n\" a\",0\n"));
    assert!(written(1, |&own| (own, true)).starts_with("id,value_1,value_2\n\" a\",0,true\n"));
}
