//! The files that configure agents, hooks and CI. A change to one runs code later, or widens what an
//! agent may do, so no approval of a folder covers it.

use crate::word_list::has;
use crate::{fold, windows_name};

/// Protected with all that is inside. Each is one name, so that no move can assemble it.
const NAMES: &str = "\
    .agent .agents .aiassistant .amazonq .augment .claude .claude-plugin .cline .clinerules .codex \
    .continue .copilot .cursor .devcontainer .gemini .goose .idea .junie .kilocode .kiro .opencode \
    .amp .factory .gitpod.yml .qwen .warp .augment-guidelines .clineignore .crush.json .kilocodemodes \
    action.yaml action.yml crush.json crush.md warp.md \
    .openhands .roo .toolcrib .trae .vscode .windsurf .zed \
    .claude.json .cursorignore .cursorrules .devcontainer.json .geminiignore .goosehints .mcp.json \
    .rooignore .roomodes .roorules .rules .windsurfrules agent.md agents.md agents.override.md \
    claude.md claude.local.md copilot-instructions.md gemini.md mcp.json opencode.json opencode.jsonc \
    qwen.md skill.md toolcrib.toml \
    .git .gitattributes .gitconfig .githooks .gitmodules .hg .husky .envrc .cargo .yarn \
    .bash_profile .bashrc .profile .zprofile .zshenv .zshrc \
    .azure-pipelines .buildkite .ci .circleci .forgejo .gitea .github .gitlab .semaphore .teamcity \
    .tekton .woodpecker";
const PREFIXES: &str = "\
    .aider .huskyrc .lefthook lefthook .lintstagedrc lint-staged.config .overcommit \
    .pre-commit- .simple-git-hooks .yarnrc .mise. mise.toml mise.local. \
    .appveyor. appveyor. azure-pipelines bitbucket-pipelines. buildspec. .cirrus. cloudbuild. \
    codemagic. .drone. .gitlab-ci jenkinsfile .travis. .woodpecker.";
/// `core.hooksPath` can put hooks in any folder, and a `HEAD` makes any folder a repository.
const GIT_FILES: &str = "head applypatch-msg commit-msg post-checkout post-commit post-merge \
    post-rewrite pre-commit pre-merge-commit pre-push pre-rebase prepare-commit-msg \
    reference-transaction post-index-change";

/// Whether the path with these names is such a file, or lies in such a folder.
pub fn is_protected(names: &[&str]) -> bool {
    let names: Vec<_> = names.iter().map(|name| fold(windows_name(name))).collect();
    let is_named = |name: &String| {
        has(NAMES, name)
            || PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
            || name.ends_with(".code-workspace")
    };
    names.iter().any(is_named) || names.last().is_some_and(|last| has(GIT_FILES, last))
}

#[cfg(test)]
mod tests {
    use super::is_protected;
    use crate::guard::normal_names;

    #[test]
    fn agents_hooks_and_ci_are_protected_at_any_depth_and_in_any_case() {
        for path in [
            ".github",
            "app/.GitHub/workflows/ci.yml",
            "docs/Agents.md",
            r"a\.cursor.\rules",
            "scripts/hooks/pre-commit",
            "bare/HEAD",
            ".gitlab-ci.yml",
            "Jenkinsfile",
        ] {
            assert!(is_protected(&normal_names(path)), "{path}");
        }
        for path in ["src/hooks/use.ts", ".gitignore", "head/a.html", "docs/ci.md", "agents/a.rs"] {
            assert!(!is_protected(&normal_names(path)), "{path}");
        }
    }
}
