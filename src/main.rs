use std::process::ExitCode;

fn main() -> ExitCode {
    upslope::cli::main()
}
