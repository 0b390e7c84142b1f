//! Stands in for an MCP server's process. It tells the test at the address in its first argument
//! how it was started, and then joins its pipes to that connection. Knows nothing of MCP.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::{env, process, thread};

fn main() -> io::Result<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    let mut test = TcpStream::connect(args.first().ok_or(io::ErrorKind::InvalidInput)?)?;
    test.set_nodelay(true)?;
    let env: BTreeMap<String, String> = env::vars().collect();
    let launch = serde_json::json!({"pid": process::id(), "args": args, "env": env, "cwd": env::current_dir()?});
    writeln!(test, "{launch}")?;

    let from_test = BufReader::new(test.try_clone()?);
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut test);
        process::exit(0);
    });
    for line in from_test.lines() {
        let line = line?;
        match line.strip_prefix("stderr:") {
            Some(line) => writeln!(io::stderr(), "{line}")?,
            None => writeln!(io::stdout(), "{line}")?,
        }
    }
    Ok(())
}
