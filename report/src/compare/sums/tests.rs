//! Stored tables, as we write them and as other programs pass them on.

use std::path::PathBuf;

use super::{ReadError, Sums};
use crate::{Format, Single};

pub(crate) const HEADER: &str =
    "kernel,dispatch,file,line,column,space,kind,bytes,executions,lines_needed,lines_used,bank_conflicts,coverage\n";
const ROWS: &str = "\"copy(float*, int)\",1,/src/é.hip,7,12,global,read,4,2000,4000,128000,0,complete
\"copy(float*, int)\",2,/src/é.hip,7,12,global,read,4,2000,4000,128000,0,complete
'=tile,3,/src/é.hip,20,5,lds,write,4,256,0,0,15872,complete
";

pub(crate) fn read(content: impl AsRef<[u8]>) -> Result<Sums, ReadError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    Sums::read(&[file.path().into()])
}

fn written(sums: &Sums, format: Format) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sums");
    sums.write(Single::open(Some(format), Some(&path), &Sums::FORMATS).unwrap()).unwrap();
    std::fs::read(path).unwrap()
}

fn csv(sums: &Sums) -> String {
    String::from_utf8(written(sums, Format::Csv)).unwrap()
}

fn error(content: &str) -> String {
    read(content).unwrap_err().to_string()
}

fn baseline(ending: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("baselines/patterns-0.1.{ending}"))
}

#[test]
fn dispatches_are_summed_for_each_site() {
    let sums = csv(&read([HEADER, ROWS].concat()).unwrap());
    let expected = [
        "'=tile,1,/src/é.hip,20,5,lds,write,4,256,0,0,15872,,,,complete,,,",
        "\"copy(float*, int)\",2,/src/é.hip,7,12,global,read,4,4000,8000,256000,0,,,,complete,,,",
    ];
    assert_eq!(sums.lines().skip(1).collect::<Vec<_>>(), expected);
}

#[test]
fn a_sheet_that_was_saved_again_gives_the_same_sums() {
    let expected = csv(&read([HEADER, ROWS].concat()).unwrap());
    let german = "sep=;\r\nBaseline for May;;\r\n\r\n\
        Kernel;Dispatch;File;Line;Column;Space;Kind;Bytes;Executions;Lines needed;Lines used;Bank conflicts;;\r\n\
        copy(float*, int);2;/src/é.hip;7;12;global;read;4;2.000;4.000;128.000;0;;\r\n\
        =tile;3;/src/é.hip;20;5;LDS;write;4;256,00;;;15 872;;\r\n\
        copy(float*,\u{a0}int);1;/src/é.hip;7;12;global;read;4;2.000;4.000;1,28E+05;0;;\r\n\
        ;;;;;;;;;;;;;\r\nTotal;;;;;;;;4.256;8.000;256.000;15.872;;\r\n";
    let windows: Vec<u8> = german.chars().map(|c| c as u8).collect();
    let utf16: Vec<u8> = format!("\u{feff}{german}")
        .replace(';', "\t")
        .replace(".000", "000")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for content in [windows, utf16, format!("\u{feff}{german}").into()] {
        assert_eq!(csv(&read(content).unwrap()), expected);
    }
}

#[test]
fn what_is_written_can_be_read_again_with_its_gaps() {
    let gaps = "lost,4,,,,,,,,,,,incomplete: the program died\n,,,,,,,,,,,,incomplete: the trace is cut short\n";
    let sums = read([HEADER, ROWS, gaps].concat()).unwrap();
    for format in [Format::Csv, Format::Json, Format::Parquet] {
        let again = read(written(&sums, format)).unwrap();
        assert_eq!(csv(&again), csv(&sums), "{format}");
        assert_eq!(again.losses(), ["incomplete: the trace is cut short", "incomplete: the program died (lost)"]);
    }
}

#[test]
fn parquet_of_version_0_1_gives_its_losses_from_its_sentences() {
    use parquet::arrow::{ArrowWriter, arrow_reader::ParquetRecordBatchReader};

    let mut batches = ParquetRecordBatchReader::try_new(std::fs::File::open(baseline("parquet")).unwrap(), 99).unwrap();
    let batch = batches.next().unwrap().unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let lines = "coverage: instrumented 1 of 2\nnot instrumented, 1 dispatch of k: no clone\nincomplete: it was cut\n";
    writer.append_key_value_metadata(parquet::file::metadata::KeyValue::new(
        "omniprobe.coverage".into(),
        lines.to_owned(),
    ));
    let sums = read(writer.into_inner().unwrap()).unwrap();
    assert_eq!(sums.losses(), ["incomplete: it was cut"]);
    assert_eq!(sums.notes(), ["not instrumented, 1 dispatch of k: no clone"]);
}

#[test]
fn errors_name_the_line_and_the_cell() {
    assert!(error(&[HEADER, &ROWS.replace("15872", "####")].concat()).contains("line 4: bank_conflicts is \"####\""));
    assert!(error(&[HEADER, &ROWS[..ROWS.len() - 13]].concat()).contains("line 4: the row is cut short"));
    assert!(error(&HEADER.replace("lines_used", "used")).contains("no column lines_used"));
    assert!(error("kernel,dispatch,start_address,end_address,accesses\n").contains("-a MemoryAnalysis"));
    assert!(error("[{\"kernel_analysis\": {").contains("cut short"));
    assert!(error("").contains("it is empty"));
}

/// Users keep baselines for years. These files must never be written again; add new ones beside them.
#[test]
fn baselines_of_version_0_1_still_open_and_agree() {
    let sums = ["csv", "json", "parquet"].map(|ending| Sums::read(&[baseline(ending)]).unwrap());
    assert_eq!(csv(&sums[1]), csv(&sums[0]));
    assert_eq!(csv(&sums[2]), csv(&sums[0]));
    let total = |name: &str| sums[0].kernels.iter().find(|(key, _)| key.name.contains(name)).unwrap().1.total();
    assert_eq!((total("copy_strided").lines_used, total("transpose_tiled<0>").bank_conflicts), (16896, 15872));
    assert_eq!(sums[0].extent(), "14 dispatches of 14 kernels");
}

#[test]
fn damaged_tables_are_read_or_refused_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(6);
    for ending in ["csv", "json", "parquet"] {
        let whole = std::fs::read(baseline(ending)).unwrap();
        let mut refused = 0;
        for _ in 0..200 {
            let mut damaged = whole.clone();
            for _ in 0..random.usize(1..5) {
                let at = random.usize(..damaged.len());
                damaged[at] = if random.bool() { random.u8(..) } else { random.choice(*b",.\"\n;e-0").unwrap() };
            }
            refused += usize::from(read(damaged).is_err());
        }
        assert!(refused > 20, "{ending}: {refused}");
    }
}
