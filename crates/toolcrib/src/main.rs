//! The `toolcrib` command.

fn main() -> std::process::ExitCode {
    toolcrib_cli::main()
}
