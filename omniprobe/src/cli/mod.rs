//! The flags that commands share, as clap reads them. `config` checks them against each other.

mod filters;
mod library_filter;
pub mod output;
mod run;
mod selection;
mod shadow;
pub mod single;
pub mod variables;

pub use filters::FilterArgs;
pub use run::RunArgs;
pub use selection::SelectionArgs;

/// The variables that stand for the flags of a run.
pub fn variable_names() -> Vec<String> {
    variables::names(&<RunArgs as clap::Args>::augment_args(clap::Command::new("run")))
}

/// The flags that `analyze` takes from variables too.
pub fn filter_flags() -> clap::Command {
    <FilterArgs as clap::Args>::augment_args(clap::Command::new("filters"))
}
