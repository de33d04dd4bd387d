//! Analyzers that this crate knows nothing of, in the formats that show summaries.

use omniprobe_analyzers::section::{
    Bar, Cell, Chart, Drawing, Explanation, Finding, Heading, Measure, Note, Part, Picture, Rule, Section, Sections,
    Subject, Summarize, Table, Tile, Tone,
};
use omniprobe_analyzers::{Analyzer, Column, ColumnKind, Rows, Value};
use omniprobe_transport::{Batch, Needs};

use super::*;
use crate::{OutputFormat, Selected};

/// Gives a row with the site of each access while it reads, and a row of text at the end.
struct Echo;

impl Analyzer for Echo {
    type State = ();
    type Table = Vec<Vec<Value<'static>>>;

    fn name(&self) -> &str {
        "Echo"
    }

    fn columns(&self) -> Vec<Column> {
        Column::list(&[("site", ColumnKind::Unsigned), ("remark", ColumnKind::Text)])
    }

    fn needs(&self) -> Needs {
        Needs { probes: Probes::ACCESSES, every_access: true, file_order: true }
    }

    fn begin(&self, _: &Dispatch) {}

    fn read(&self, (): &mut (), batch: Batch, rows: &mut Rows) {
        for record in batch.records() {
            if let Record::Access(access) = record {
                rows(&[access.site.into(), Value::Null]);
            }
        }
    }

    fn end(&self, _: &Dispatch, _: &Kernel, _: Vec<()>) -> Self::Table {
        vec![vec![Value::Null, "<b>done\x1b".into()]]
    }
}

static NOISE: [Rule; 1] = [Rule::new("needless-noise", "A site makes noise.", "noises", "noises per dispatch")];

/// Blames each kernel's second site for a noise in every dispatch.
#[derive(Default)]
struct Noises(BTreeMap<usize, u64>);

impl Summarize for Noises {
    type Table = <Echo as Analyzer>::Table;

    fn add(&mut self, kernel: usize, _: &Dispatch, _: &Self::Table) {
        *self.0.entry(kernel).or_default() += 1;
    }
}

impl Sections for Noises {
    fn rules(&self) -> &'static [Rule] {
        &NOISE
    }

    fn findings<'a>(&'a self, kernel: &'a Subject) -> Vec<Finding<'a>> {
        let mut finding =
            Finding::new(&NOISE[0], &kernel.kernel.sites.sites[1], "a hum".into(), self.0[&kernel.index], 1.0);
        let mut explanation = Explanation::default();
        explanation.cause = Some("the fan is loose".into());
        finding.evidence = Box::new(explanation);
        vec![finding]
    }

    fn tiles(&self, kernels: &[Subject]) -> Vec<Tile> {
        vec![Tile::new(kernels.len().to_string(), "noisy kernels", None)]
    }

    fn measures(&self, kernel: &Subject) -> Vec<Measure> {
        vec![Measure::new("All noises", Some(Tone::Global), self.0[&kernel.index])]
    }

    fn sections<'a>(&'a self, _: &'a Subject) -> Vec<Section<'a>> {
        let headings = vec![Heading::text("Pitch"), Heading::number("Hertz")];
        let table = Table::new("pitch", headings, vec![vec![Cell::Text("low".into()), Cell::Count(1200)]]);
        vec![Section::new("Pitches", vec![Part::Table(table), Part::Notes(vec![Note::new("it is getting louder")])])]
    }

    fn draws(&self) -> bool {
        true
    }

    fn pictures<'a>(&'a self, _: &'a [Subject]) -> Vec<Picture<'a>> {
        vec![Picture::new(vec![Drawing::Bars(Chart::new(vec![Bar::new("hum", 3)], "noises"))])]
    }

    fn omissions(&self, _: &[Subject]) -> Vec<Note> {
        vec![Note::warning("whispers are not counted")]
    }
}

/// The file that `analyzers` write of so many dispatches, and the session's messages.
fn output(analyzers: Vec<Selected>, format: &str, dispatches: u64) -> (String, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let session = Session::open_as(format.parse().unwrap(), &options(file.path()), analyzers).unwrap();
    (1..=dispatches).for_each(|id| run(&session, dispatch(id)));
    let conclusion = session.conclude(&Coverage::default());
    assert_eq!(conclusion.ending, Ending::Complete, "{:?}", conclusion.messages);
    (String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into(), conclusion.messages.join("\n"))
}

#[track_caller]
fn has_all(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

#[test]
fn a_table_alone_gives_a_section_of_the_page_with_its_first_rows() {
    let (page, messages) = output(vec![Selected::custom(Echo), Builtin::MemoryAnalysis.into()], "html", 50);
    let (before, section) = page.split_once("<h2>Echo</h2>").unwrap();
    assert!(before.contains("<h2>Findings</h2>") && !messages.contains("empty"));
    let streamed = r#"<tr><td class="n">2</td><td class="n">1</td><td class="n">–</td></tr>"#;
    has_all(section, &["<th>remark</th>", streamed, "<td>&lt;b&gt;done\\u{1b}</td>", ": 50 further rows."]);
}

#[test]
fn a_summary_of_its_own_is_shown_by_every_format_that_shows_summaries() {
    let noisy = |format| output(vec![Selected::with_summary(Echo, Noises::default())], format, 3).0;
    let finding = "k.hip:70001:6";
    has_all(
        &noisy("text"),
        &[
            "\t1 noisy kernels\n",
            finding,
            "\tthe fan is loose: 1.0 noises per dispatch, 100% of all noises\n",
            "Pitches in copy(float*, int); sum of 3 dispatches\n  Pitch  Hertz\n  low     1200\n\tit is getting louder\n",
            "whispers are not counted",
        ],
    );
    let page = noisy("html");
    has_all(&page, &["Most noises", "All noises", finding, "the fan is loose", "1,200", "getting louder", "whispers"]);
    let run = &json_values(&noisy("sarif"))[0]["runs"][0];
    assert_eq!(run["tool"]["driver"]["rules"][0]["name"], "NeedlessNoise");
    has_all(
        run["results"][0]["message"]["text"].as_str().unwrap(),
        &["a hum: 1 noises per dispatch; the fan is loose"],
    );
    has_all(&noisy("png"), &["PNG", "whispers are not counted"]);
    assert_eq!(csv_rows(&noisy("csv")).len(), 9);
}

#[test]
fn a_refusal_lists_the_formats_that_the_analyzer_has() {
    let refusal = |analyzers: Vec<Selected>, format: &str| {
        let format: OutputFormat = format.parse().unwrap();
        Session::open_as(format, &options("never-written".as_ref()), analyzers).err().unwrap().to_string()
    };
    assert_eq!(
        refusal(vec![Builtin::MemoryAnalysis.into()], "png"),
        "MemoryAnalysis cannot be written as png; choose text, csv, json, parquet, html or sarif \
         (Heatmap, BasicBlockAnalysis and CostAnalysis draw pictures)"
    );
    has_all(&refusal(vec![Selected::custom(Echo)], "sarif"), &["choose text, csv, json, parquet or html"]);
    has_all(&refusal(Vec::new(), "html"), &["the duration log cannot", "choose text, csv, json or parquet"]);
}
