//! `toolcrib rule replay` and `rule suggest`

use std::path::PathBuf;

use toolcrib_engine::Problem;
use toolcrib_gateway::admin::rules::replay::{Changes, Replay, Replayed, Row};
use toolcrib_gateway::admin::rules::suggest::{Suggest, Suggestions};
use toolcrib_state::config::{Config, Editor};

use crate::commands::{Admin, Outcome, input, output};

#[derive(clap::Args)]
pub(in crate::commands) struct ReplayArgs {
    /// The config to try. By default the one in force
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Only the calls since a time ago such as 7d, or a date
    #[arg(long, value_name = "TIME", value_parser = input::timestamp)]
    since: Option<i64>,
    /// Compare with the config in force, and not with what was decided at the time
    #[arg(long, requires = "config")]
    against_current: bool,
}

#[derive(clap::Args)]
pub(in crate::commands) struct SuggestArgs {
    /// Count only the questions since a time ago such as 30d, or a date
    #[arg(long, value_name = "TIME", value_parser = input::timestamp)]
    since: Option<i64>,
}

pub(super) async fn replay(admin: &Admin, args: ReplayArgs) -> Outcome {
    let mut config = None;
    if let Some(path) = &args.config {
        // Parsed here too, so that an error names the file.
        config = Some(Config::parse(&input::file(path).await?, path)?.text().to_owned());
    }
    let against_current = Some(args.against_current);
    let replay = admin.call(Replay { rules: None, config, since_ms: args.since, against_current });
    admin.show(output::with_progress("Replaying the log…", replay).await?, |replayed| {
        let Replayed { calls, unchanged, total, changes, warnings } = replayed;
        for warning in warnings {
            let file = args.config.as_ref().map(|path| path.display().to_string().into());
            output::warn(&Problem { file, ..warning });
        }
        let row = |Row { tool, client, changes }| {
            let Changes { allow, ask, block, unknown, .. } = changes;
            let [allow, ask, block, unknown] =
                [allow, ask, block, unknown].map(|count| count.to_string());
            [tool, client, allow, ask, block, unknown]
        };
        if !changes.is_empty() {
            let header = ["TOOL", "CLIENT", "NEWLY RUN", "NEWLY ASK", "NEWLY BLOCKED", "UNKNOWN"];
            output::table(header, changes.into_iter().map(row), "");
        }
        let Changes { allow, ask, block, unknown, .. } = total;
        output::line(format!(
            "Of {}: {allow} would newly run, {ask} newly ask and {block} newly be blocked; \
             {unchanged} unchanged, {unknown} unknown.",
            output::count(usize::try_from(calls).unwrap_or(usize::MAX), "call")
        ));
        if unknown > 0 {
            output::note(
                "A call is unknown if its arguments were cut, if a rule reads them and they are \
                 masked, or if its source would have to be started afresh.",
            );
        }
    })
}

pub(super) async fn suggest(admin: &Admin, SuggestArgs { since }: SuggestArgs) -> Outcome {
    let suggested = admin.call(Suggest { since_ms: since }).await?;
    let mut tables = Vec::new();
    for suggestion in &suggested.suggestions {
        let mut editor = Editor::new("")?;
        editor.push("rules", &suggestion.rule);
        let saved = output::count(suggestion.saved, "question");
        tables.push(format!("# Would have saved {saved}.\n{}", editor.text()));
    }
    admin.show(suggested, |Suggestions { questions, .. }| {
        let questions = output::count(questions, "question");
        if tables.is_empty() {
            return output::note(format!(
                "No rule to suggest from {questions} answered with a yes."
            ));
        }
        output::line(tables.join("\n").trim_end());
        output::note(format!(
            "From {questions} answered with a yes. Copy the rules you want into toolcrib.toml."
        ));
    })
}
