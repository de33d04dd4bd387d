//! Paths that are made from the one that the user gave, and the folders of a dataset.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The columns that a dataset keeps in the names of its folders.
const PARTITION_COLUMNS: [&str; 2] = ["host", "rank"];

/// `out.csv` and `Heatmap` give `out.Heatmap.csv`.
pub(crate) fn derived_path(path: &Path, part: &str) -> PathBuf {
    let mut name = OsString::from(path.file_stem().unwrap_or_default());
    name.push(".");
    name.push(part.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"));
    if let Some(ending) = path.extension() {
        name.push(".");
        name.push(ending);
    }
    path.with_file_name(name)
}

fn partition_column(folder: &OsStr) -> Option<&'static str> {
    let (key, _) = folder.to_str()?.split_once('=')?;
    PARTITION_COLUMNS.into_iter().find(|column| *column == key)
}

/// Whether a folder on `path` holds the value of `column`. Readers refuse a dataset whose files have it too.
pub(super) fn is_partitioned_by(path: &Path, column: &str) -> bool {
    path.parent().into_iter().flatten().any(|folder| partition_column(folder) == Some(column))
}

/// Where one of several analyzers writes. The files of a dataset must be alike, so each analyzer gets its own.
pub(crate) fn analyzer_path(path: &Path, analyzer: &str) -> PathBuf {
    let Some(first) = path.parent().into_iter().flatten().position(|part| partition_column(part).is_some()) else {
        return derived_path(path, analyzer);
    };
    let folder = analyzer.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    path.iter().take(first).chain([folder.as_ref()]).chain(path.iter().skip(first)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_analyzer_gets_a_dataset_of_its_own() {
        let path = |path: &str| analyzer_path(path.as_ref(), "Heatmap");
        assert_eq!(path("/run/host=a/rank=1/part.parquet"), Path::new("/run/Heatmap/host=a/rank=1/part.parquet"));
        assert_eq!(path("run/rank=1.csv"), Path::new("run/rank=1.Heatmap.csv"));
    }
}
