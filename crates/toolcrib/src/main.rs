//! The `toolcrib` command.

fn main() -> std::process::ExitCode {
    toolcrib::cli::main()
}
