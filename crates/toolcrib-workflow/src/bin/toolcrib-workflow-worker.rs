//! A program that is only a worker, for this crate's tests. The gateway is its own worker.

fn main() -> std::process::ExitCode {
    toolcrib_workflow::worker_main()
}
