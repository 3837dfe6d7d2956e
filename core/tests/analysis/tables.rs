use faultlens_core::table::{Table, TableFormat, Value};

fn render_row(text: &str, format: TableFormat) -> String {
    let row = vec![
        Value::Rank { best: 3, worst: 17 },
        text.into(),
        Value::Real(-0.123456, 2),
    ];
    Table {
        rows: vec![row],
        ..Table::new("", &["rank", "name", "score"])
    }
    .render(format)
}

#[test]
fn text_shows_a_rank_range_and_csv_the_worst_rank_with_every_digit() {
    assert_eq!(
        render_row("f", TableFormat::Text),
        "rank  name  score\n3–17  f     -0.12\n"
    );
    assert_eq!(
        render_row("f", TableFormat::Csv),
        "rank,name,score\n17,f,-0.123456\n"
    );
}

#[test]
fn user_text_is_escaped_in_every_format() {
    for (text, format, expected) in [
        ("=1+1", TableFormat::Csv, "17,'=1+1,"),
        ("\u{1b}[2J\n", TableFormat::Text, r"\u{1b}[2J\n"),
        ("a|<b>_c_", TableFormat::Markdown, r"a\|\<b\>\_c\_"),
        (
            r"\input{x}&%",
            TableFormat::Latex,
            r"\textbackslash{}input\{x\}\&\%",
        ),
    ] {
        assert!(
            render_row(text, format).contains(expected),
            "{}",
            render_row(text, format)
        );
    }
    let json: serde_json::Value =
        serde_json::from_str(&render_row("=\"\n", TableFormat::Json)).unwrap();
    assert_eq!(
        json,
        serde_json::json!([{"rank": 17, "name": "=\"\n", "score": -0.123456}])
    );
}
