//! Writes the first inputs of the target `capture` into the folder that is its argument.

fn main() -> std::io::Result<()> {
    let folder = std::path::PathBuf::from(std::env::args_os().nth(1).expect("a folder is named"));
    let seeds = omniprobe_fuzz::capture::seeds();
    seeds.iter().enumerate().try_for_each(|(index, seed)| std::fs::write(folder.join(index.to_string()), seed))
}
