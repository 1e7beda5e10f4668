//! Private keys, as programs show them.

use callward_secrets::{credentials, private_key_in_lines, secret_items};
use serde_json::{Value, json};

use crate::support::{Random, check, tokens};

fn boundary(word: &str) -> String {
    format!("-----{word} RSA PRIVATE KEY-----")
}

/// The lines of a key, with marks around its data.
fn key(random: &mut Random, last_line: &str) -> Vec<String> {
    let mut lines = vec![boundary("BEGIN")];
    lines.extend((0..5).map(|_| random.fill("«<b64>»")));
    lines.push(random.fill(last_line));
    lines.push(boundary("END"));
    lines
}

/// How programs show a line. `N` is its number, and `L` is the line.
const VIEWS: &[&str] = &[
    "L\n",
    "L\r\n",
    "L ",
    "     N\tL\n",
    "     N→L\n",
    "N:L\n",
    "src/test/resources/certificates/integration/server.key:N:L\n",
    "deploy/key.pem-N-L\n",
    "-L\n",
    "+L\n",
    "< L\n",
    "# L\n",
    " * L\n",
    "// L\n",
    "\x1b[31m-L\x1b[m\n",
    "web-1  | 2026-01-02T03:04:0N INFO L\n",
    "    \"L\\n\" +\n",
    "    b'L\\n'\n",
    "  \"L\",\n",
    "pem.append(\"L\\n\");\n",
    "echo \"L\" >> key.pem\n",
    "L\\n",
    "N\\tL\\\\n",
];

fn shown(lines: &[String], view: &str) -> String {
    let (before, after) = view.rsplit_once('L').unwrap_or((view, ""));
    let numbered = lines.iter().zip(1..);
    numbered
        .map(|(line, number)| {
            let before = before
                .replace("INFO", "info")
                .replace('N', &number.to_string());
            format!("{before}{line}{after}")
        })
        .collect()
}

#[test]
fn a_key_is_masked_whatever_stands_around_its_lines() {
    let mut random = Random(1);
    for view in VIEWS {
        for last_line in ["«<b64>»", "«<b35>=»", "«<a2>==»", "«<b22>==»"] {
            for _ in 0..20 {
                check(tokens, &[shown(&key(&mut random, last_line), view)]);
            }
        }
    }
}

#[test]
fn a_short_last_line_needs_no_padding() {
    for view in ["L\n", "     N\tL\n", "-L\n", "key.pem:N:L\n", "\"L\\n\"\n"] {
        check(tokens, &[shown(&key(&mut Random(2), "«Q<a3>»"), view)]);
    }
}

#[test]
fn a_key_that_is_cut_off_at_either_end_is_masked() {
    for view in VIEWS.iter().filter(|view| view.ends_with('\n')) {
        let lines = key(&mut Random(3), "«<b22>==»");
        let (head, tail) = lines.split_at(3);
        check(tokens, &[shown(head, view) + "Done\n", shown(tail, view)]);
    }
    let cut = format!("{}\n«<b64>»\n«<b30>»... [truncated]", boundary("BEGIN"));
    check(tokens, &[Random(4).fill(&cut)]);
}

#[test]
fn other_forms_of_key_are_masked() {
    let (begin, end) = (boundary("BEGIN"), boundary("END"));
    let keys = [
        format!("1 {begin}\n2 Proc-Type: 4,ENCRYPTED\n3 DEK-Info: AES-128-CBC,<d32>\n4\n5 «<b64>»"),
        format!("private_key = \"{begin}\\n\" +\n  \"«<b64>»\\n\" +\n  \"{end}\""),
        "Public-Lines: 1\n<b64>\nPrivate-Lines: 1\n«<b64>»\nPrivate-MAC: <h64>".to_owned(),
        format!(
            "tls.key: «{}{}<b400>»",
            "LS0tLS1CRUdJTiBQUkl", "WQVRFIEtFWS0"
        ),
    ];
    check(tokens, &keys.map(|key| Random(5).fill(&key)));
}

#[test]
fn what_is_near_a_key_stays() {
    let (begin, end) = (boundary("BEGIN"), boundary("END"));
    let texts = [
        format!("{begin}\n«<b64>»\n{end}\n-----BEGIN CERTIFICATE-----\n<b64>\n"),
        format!("-----BEGIN CERTIFICATE-----\n<b64>\n-----END CERTIFICATE-----\n{end}"),
        format!("if line == \"{begin}\" {{\n    parseTheKeyWithItsPasswordAndDefaultOptions(line)"),
        format!("pem = [\n  \"{begin}\",\n  BODY,\n  \"{end}\"]\ncommit <h40>\n"),
        format!("echo '{begin}'\nrm -rf /home/op/Documents/projects/shop/production/data\n"),
        format!("# {begin}\n# «<b64>»\nrm -rf Data\n# {end}"),
    ];
    check(credentials, &texts.map(|text| Random(6).fill(&text)));
}

#[test]
fn a_key_is_found_in_a_list_of_its_lines() {
    let lines = key(&mut Random(7), "«<b22>==»");
    let as_item = |line: &String| json!(format!("-{}", line.replace(['«', '»'], "")));
    let items: Vec<Value> = lines.iter().map(as_item).collect();
    let found = private_key_in_lines(items.iter().map(Value::as_str)).into_iter();
    let found: Vec<_> = found.map(|(index, data)| (index, data.range)).collect();
    let expected: Vec<_> = (1..6)
        .map(|index| (index, 1..65))
        .chain([(6, 1..25)])
        .collect();
    assert_eq!(found, expected);
    let are_secret: Vec<_> = secret_items(items.iter().map(Value::as_str)).collect();
    assert_eq!(
        are_secret,
        [false, true, true, true, true, true, true, false]
    );
}
